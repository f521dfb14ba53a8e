#!/usr/bin/env bash
# PID 1 of node number $1, which has a kubelet, a containerd and a network of its own. Killing it is like a power cut on the node.
set -euo pipefail
. scripts/cluster/lib.sh

number=$1 name=node-$1 address=$machines.1$1
cd "$CLUSTER_DIR/$name"

make_machine() {
	mount_own_folders
	# A user namespace can mount these only if the node has a mount of each that nothing covers.
	mount --mkdir -t proc proc /run/proc
	mount --mkdir -t sysfs sysfs /run/sys
	mount --make-rshared /
	# The kubelet requires these machine-wide settings. Bind mounts fake them, so that it cannot change the real ones.
	mount --bind /proc/sys/net /proc/sys/net
	mount --rbind /proc/sys /proc/sys
	mount -o remount,bind,ro /proc/sys
	mount --bind -o ro /sys/module /sys/module
	mkdir -p sysctls
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 kernel/keys/root_max{keys=1000000,bytes=25000000}; do
		echo "${setting#*=}" >"sysctls/${setting##*/}"
		mount --bind "sysctls/${setting##*/}" "/proc/sys/${setting%=*}"
	done
	hostname "$name"
}

join_network() {
	ip link set lo up
	await ip link set eth0 up
	ip address add "$address/24" dev eth0
	for n in $(seq "$NODES"); do
		[ "$n" = "$number" ] || route_to_pods "$n"
	done
	ip route add $services dev eth0 # or a connection to a Service fails before kube-proxy sees it
}

start_runtime() {
	mkdir -p cni
	cat >cni/pods.conflist <<-END
		{"cniVersion": "0.4.0", "name": "pods", "plugins": [
		  {"type": "bridge", "isDefaultGateway": true, "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "$pods.$number.0/24"}}]}
	END
	cat >containerd.toml <<-END
		version = 2
		disabled_plugins = ["io.containerd.internal.v1.opt"]
		grpc.address = "$CONTAINERD_ADDRESS"
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "docker.io/library/corf-pause:test"
		disable_apparmor = true
		restrict_oom_score_adj = true
		cni = {bin_dir = "$CLUSTER_CNI", conf_dir = "$PWD/cni"}
		containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2"}
		containerd.runtimes.runsc = {runtime_type = "io.containerd.runsc.v1"}
	END
	start containerd --config containerd.toml
	await ctr version
}

start_kubelet() {
	cat >kubelet.yaml <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		containerRuntimeEndpoint: unix://$CONTAINERD_ADDRESS
		authentication: {x509: {clientCAFile: $CLUSTER_DIR/ca.crt}}
		cgroupDriver: cgroupfs
		cgroupRoot: /$CLUSTER_CGROUP-$number
		failCgroupV1: false
		failSwapOn: false
		enforceNodeAllocatable: []
		protectKernelDefaults: true
		oomScoreAdj: 0
		makeIPTablesUtilChains: false
		volumePluginDir: $PWD/plugins
		volumeStatsAggPeriod: 5s
		nodeLeaseDurationSeconds: 12
		resolvConf: ""
		clusterDNS: [$control]
		clusterDomain: cluster.local
		singleProcessOOMKill: true
		podPidsLimit: 1024
		# Turn image garbage collection off, since there is no registry to pull from.
		imageGCHighThresholdPercent: 100
		evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
	END
	start kubelet --config kubelet.yaml --kubeconfig "$CLUSTER_DIR/$name.kubeconfig" --node-ip "$address"
	start kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode iptables --cluster-cidr $pods.0.0/16 --oom-score-adj 0 \
		--conntrack-max-per-core 0 --conntrack-tcp-timeout-{established,close-wait}=0
}

enforce_policies() {
	until [ -e "$CLUSTER_DIR/enforcing" ]; do sleep 0.2; done
	await kubectl get node "$name"
	start kube-router --kubeconfig "$KUBECONFIG" --hostname-override "$name" --service-cluster-ip-range $services \
		--run-firewall --run-router=false --run-service-proxy=false --enable-cni=false
}

make_machine
join_network
start_runtime
start_kubelet
enforce_policies
wait
