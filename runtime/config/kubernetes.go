package config

import (
	"cmp"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/corf-dev/corf/internal/state"
)

// Kubernetes holds the settings that only a target of kind kubernetes has.
type Kubernetes struct {
	Kubeconfig string `yaml:"kubeconfig"`
	Context    string `yaml:"context"`
	Namespace  string `yaml:"namespace"`
	QPS        int    `yaml:"qps"`

	Claims       string `yaml:"claims" oneof:"shared each"`
	Claim        string `yaml:"claim"`
	StorageClass string `yaml:"storageClass"`

	GuestImage   string   `yaml:"guestImage"`
	BrowserImage string   `yaml:"browserImage"`
	PullPolicy   string   `yaml:"pullPolicy"`
	PullSecrets  []string `yaml:"pullSecrets"`

	NodeSelector map[string]string `yaml:"nodeSelector"`
	Tolerations  []Toleration      `yaml:"tolerations"`
	Requests     Requests          `yaml:"requests"`
	Disk         Bytes             `yaml:"disk"`
	StartTimeout Duration          `yaml:"startTimeout"`
	RootRuntimes []string          `yaml:"rootRuntimes"`

	DrainTimeout  Duration `yaml:"drainTimeout"`
	NodeTimeout   Duration `yaml:"nodeTimeout"`
	VolumeTimeout Duration `yaml:"volumeTimeout"`

	Probe         string `yaml:"probe"`
	NetworkPolicy string `yaml:"networkPolicy" oneof:"require accept-unenforced"`
}

// Toleration is written as in a pod's spec.
type Toleration struct {
	Key      string `yaml:"key"`
	Operator string `yaml:"operator"`
	Value    string `yaml:"value"`
	Effect   string `yaml:"effect"`
	Seconds  *int64 `yaml:"tolerationSeconds"`
}

// Requests are the resources that the scheduler reserves for each pod.
type Requests struct {
	Memory Bytes   `yaml:"memory"`
	CPUs   float64 `yaml:"cpus"`
}

// AcceptsUnenforced reports whether commands may run in a pod whose network policy is not enforced.
func (k Kubernetes) AcceptsUnenforced() bool { return k.NetworkPolicy == "accept-unenforced" }

// HasClaimEach reports whether a new workspace gets a claim of its own.
func (k Kubernetes) HasClaimEach() bool { return k.Claims == "each" }

// ForServers returns the settings for the pod of an MCP server. Its program never ends, so a drain waits only briefly.
func (k Kubernetes) ForServers() Kubernetes {
	k.DrainTimeout = min(k.DrainTimeout, Duration(10*time.Second))
	return k
}

func (k *Kubernetes) fillDefaults(dir state.Dir) (err error) {
	k.Claim = cmp.Or(k.Claim, "workspaces")
	// Without requests, Kubernetes would reserve the whole limit for a pod that mostly idles.
	k.Requests = Requests{Memory: cmp.Or(k.Requests.Memory, 32<<20), CPUs: cmp.Or(k.Requests.CPUs, 0.01)}
	k.Disk = cmp.Or(k.Disk, 8<<30)
	k.StartTimeout = cmp.Or(k.StartTimeout, Duration(5*time.Minute))
	k.DrainTimeout = cmp.Or(k.DrainTimeout, Duration(5*time.Minute))
	k.NodeTimeout = cmp.Or(k.NodeTimeout, Duration(30*time.Second))
	k.VolumeTimeout = cmp.Or(k.VolumeTimeout, Duration(2*time.Minute))
	k.QPS = cmp.Or(k.QPS, 50)
	k.Kubeconfig, err = absolute(dir, k.Kubeconfig)
	return err
}

func (c *Config) validateKubernetes(s *source, key string, target Target) {
	k := target.Kubernetes
	_, _, badProbe := net.SplitHostPort(cmp.Or(k.Probe, ":0"))
	switch {
	case target.Kind != "kubernetes" && !reflect.ValueOf(k).IsZero():
		s.fail(key+".kubernetes", "these keys are not for a %s target: set its kind to kubernetes", target.Kind)
	case target.Kind != "kubernetes":
	case target.Image == "" || k.GuestImage == "":
		s.fail(key, "Corf builds no image in a cluster: push them with `make deploy-images`, and set image and kubernetes.guestImage")
	case !slices.Contains([]string{"", "Always", "IfNotPresent", "Never"}, k.PullPolicy):
		s.fail(key+".kubernetes.pullPolicy", "%q is not one of Always, IfNotPresent, Never", k.PullPolicy)
	case k.StorageClass != "" && !k.HasClaimEach():
		s.fail(key+".kubernetes.storageClass", "it is for the workspaces' own claims: set claims to each")
	case badProbe != nil:
		s.fail(key+".kubernetes.probe", "%q is not an address: write it like 192.0.2.7:18790 or :18790", k.Probe)
	case target.Pids != 0:
		c.Warnings = append(c.Warnings, s.at(key+".pids", "a pod cannot set this: set podPidsLimit in the kubelets' config"))
	}
}
