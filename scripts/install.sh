#!/usr/bin/env bash
# Installs the named groups of tools, unless they are installed already. Each make target installs
# the groups that it needs; .ci/run installs them early, while it compiles.
set -euo pipefail
. scripts/lib.sh

conda_create() { micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@" >&2; }

# Debian's packages for `make test`.
need_test_packages() {
	[ -n "${CORF_TEST_DOCKER_HOST:-}" ] || docker info >/dev/null 2>&1 || need dockerd docker.io
	need bwrap bubblewrap
	need gcc gcc libc6-dev # for the race detector
	need sshd openssh-server
	need ssh openssh-client
	need chromium-headless-shell chromium-headless-shell fonts-liberation
	need npm nodejs npm
	need Xvfb xvfb
	need ffmpeg ffmpeg
	need ps procps
	need promtool prometheus
	need curl curl
	need python3 python3
	python3 -c 'import ensurepip' 2>/dev/null || needed+=(python3-venv)
	need git git
	need pg_ctlcluster postgresql
	need redis-server redis-server
	for package in ${EXTRA_PACKAGES:-}; do
		dpkg -s "$package" >/dev/null 2>&1 || needed+=("$package")
	done
}

# Debian's packages for `make test-cluster`.
need_cluster_packages() {
	need containerd containerd
	need runc runc
	need ip iproute2
	need iptables iptables
	need ipset ipset
	need openssl openssl
	need systemd-analyze systemd
}

# Debian's packages for `make lint`.
need_lint_packages() {
	need shellcheck shellcheck
	need npm nodejs npm
}

# Building golangci-lint takes minutes, so a finished build is preferred.
install_linter() {
	[ ! -x "$linter" ] || return 0
	say "Installing golangci-lint $linter_version"
	if has golangci-lint && [ "$(golangci-lint version --short)" = "$linter_version" ]; then
		mkdir -p "$(dirname "$linter")"
		ln -sf "$(command -v golangci-lint)" "$linter"
	elif ! has micromamba || ! conda_create "${linter%/bin/*}" "golangci-lint=$linter_version"; then
		say "It is neither on the PATH nor available from conda-forge, so it is built from source"
		CGO_ENABLED=0 GOBIN=$(dirname "$linter") go install -trimpath "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter_version"
	fi
}

# The last release, which the tests upgrade from. A shallow checkout fetches its commit.
install_release() (
	[ ! -x "$release" ] || return 0
	git cat-file -e "$release_commit" 2>/dev/null || git fetch --quiet origin "$release_commit" ||
		die "The tests of an upgrade need the commit $release_commit, which this checkout neither has nor can fetch"
	say "Building the last release"
	tree=$(mktemp -d)
	trap 'rm -rf "$tree"' EXIT
	git archive "$release_commit" | tar -x -C "$tree"
	# Only the release links Anthropic's large SDK, which compiles twice as fast without optimization.
	GOFLAGS="$(go env GOFLAGS) '-gcflags=github.com/anthropics/...=-N -l -dwarf=false'" make -C "$tree" --silent build VERSION="${release_commit:0:7}"
	mkdir -p "$(dirname "$release")"
	mv "$tree/bin/corf" "$release"
)

# The last release's chart, and the guest for its image.
install_release_chart() (
	[ ! -x "$release-guest" ] || return 0
	tree=$(mktemp -d)
	trap 'rm -rf "$tree"' EXIT
	git archive "$release_commit" | tar -x -C "$tree"
	cp -R "$tree/charts" "$(dirname "$release")"
	CGO_ENABLED=0 go -C "$tree" build -trimpath -o "$release-guest" ./cmd/corf-guest
)

install_console_tools() (
	cd gateway/internal/console
	npm ls >/dev/null 2>&1 || npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel error >&2
)

# OpenAI's SDK and the reference servers of MCP.
install_node_clients() {
	local packages=(openai@6.49.0 @modelcontextprotocol/server-{everything,memory}@2026.8.31)
	[ "$(cat "$node_clients/installed" 2>/dev/null)" != "${packages[*]}" ] || return 0
	say "Installing ${packages[*]}"
	npm install --prefix "$node_clients" --no-audit --no-fund --ignore-scripts --loglevel error "${packages[@]}" >&2
	echo "${packages[*]}" >"$node_clients/installed"
}

# convert_model NAME REPOSITORY@REVISION FILE... downloads a model with Hugging Face's client, and converts it to $models/NAME.
convert_model() (
	source=$(mktemp -d)
	trap 'rm -r "$source"' EXIT
	HF_HUB_DISABLE_UPDATE_CHECK=1 "$models/hub/bin/hf" download --quiet --revision "${2#*@}" --local-dir "$source" \
		"${2%@*}" config.json model.safetensors "${@:3}" >/dev/null
	CGO_ENABLED=0 go run -trimpath ./scripts/ggml "$source" "$models/$1"
)

# The servers and models of `make test-models`, which take 1.3 GB. The two servers' libraries conflict.
install_models() {
	local llama=llama.cpp=9222 whisper=whisper.cpp=1.8.3
	[ "$(cat "$models/installed" 2>/dev/null)" != "$llama $whisper" ] || return 0
	has micromamba || die "llama.cpp and whisper.cpp come from conda-forge: put micromamba on the PATH"
	say "Installing llama.cpp, whisper.cpp and three small models in $models"
	mkdir -p "$models"
	conda_create "$models/llama" $llama
	conda_create "$models/whisper" $whisper
	conda_create "$models/hub" huggingface_hub=1.32.0
	convert_model chat-f16.gguf HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac tokenizer.json
	convert_model embedding.gguf sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41 tokenizer.json
	convert_model whisper.bin openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af vocab.json preprocessor_config.json
	"$models/llama/bin/llama-quantize" "$models/chat-f16.gguf" "$models/chat.gguf" Q8_0 >/dev/null 2>&1
	rm -r "$models/chat-f16.gguf" "$models/hub"
	echo "$llama $whisper" >"$models/installed"
}

install_kubernetes() {
	local programs=(kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16 cni-plugins=1.3.0 coredns docker-compose)
	[ "$(cat "$cluster_tools/installed" 2>/dev/null)" != "${programs[*]}" ] || return 0
	has micromamba || die "Kubernetes comes from conda-forge: put micromamba on the PATH"
	say "Installing Kubernetes and Helm in $cluster_tools"
	conda_create "$cluster_tools/conda" "${programs[@]}"
	echo "${programs[*]}" >"$cluster_tools/installed"
}

# Neither Debian nor conda-forge has kube-router. It compiles fastest without optimization and debug information.
install_kube_router() {
	[ ! -x "$cluster_tools/bin/kube-router" ] || return 0
	say "Building kube-router, which enforces NetworkPolicies"
	CGO_ENABLED=0 GOBIN=$cluster_tools/bin go install -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
		github.com/cloudnativelabs/kube-router/v2/cmd/kube-router@v2.1.0
}

# Debian's newest gVisor, and a containerd and a runc that can give pods user namespaces. They are unpacked and not
# installed, with package lists of their own. Debian's runc would need a newer libc.
install_runtimes() (
	[ ! -e "$runtimes/installed" ] || return 0
	say "Unpacking gVisor, containerd and runc in $runtimes"
	mkdir -p "$runtimes"
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	cd "$scratch"
	mkdir lists none
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	printf 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n' "$mirror" trixie "$mirror" sid >sources.list
	apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/none" -o "Dir::State::Lists=$PWD/lists"
		-o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
	"${apt[@]}" update
	# sid has the same gVisor, but in a build whose sandboxes die at random.
	"${apt[@]}" download runsc/trixie containerd/sid
	for package in *.deb; do
		dpkg-deb --extract "$package" "$runtimes"
	done
	# On a recent kernel this gVisor takes any network namespace for the machine's own, and refuses it. A sandbox needs only loopback.
	mv "$runsc" "$runtimes/runsc"
	printf '#!/bin/sh\nexec %q --network=none "$@"\n' "$runtimes/runsc" >"$runsc"
	chmod +x "$runsc"
	# Debian's gVisor comes without its shim for containerd. This one is of the same week.
	# It fails where it may not lower its own OOM score, as in a container, so it is built to leave that alone.
	shim=gvisor.dev/gvisor@v0.0.0-20240722211153-64c016c92987
	go mod download $shim
	cp -R --no-preserve=mode "$(go env GOMODCACHE)/$shim" gvisor
	sed -i 's/shim.SetScore(cmd.Process.Pid)/error(nil)/' gvisor/pkg/shim/service.go
	CGO_ENABLED=0 go -C gvisor build -trimpath -o "$runtimes/usr/bin/containerd-shim-runsc-v1" ./shim
	conda_create "$runtimes/conda" runc=1.4.1
	touch "$runtimes/installed"
)

node_suits_openclaw() { "$1" -e 'const [major, minor] = process.versions.node.split("."); process.exit(major == 24 && minor >= 16 ? 0 : 1)' 2>/dev/null; }

# OpenClaw takes 650 MB.
install_openclaw() {
	local version=2026.9.6 dir=${CORF_TEST_OPENCLAW:-$cache/openclaw}
	mkdir -p "$dir"
	if node_suits_openclaw "$dir/node"; then
		:
	elif node_suits_openclaw node && has npm; then
		ln -sf "$(node -p process.execPath)" "$dir/node"
	elif has micromamba; then
		say "Installing Node 24.16 from conda-forge"
		conda_create "$dir/conda" nodejs=24.16
		ln -sf "$dir/conda/bin/node" "$dir/node"
	else
		die "OpenClaw $version needs Node 24.16 or a later 24, with npm: put those on the PATH, or micromamba, which can fetch them"
	fi
	[ "$(cat "$dir/installed" 2>/dev/null)" != $version ] || return 0
	say "Installing OpenClaw $version in $dir"
	PATH=$(dirname "$(readlink "$dir/node")"):$PATH npm install --prefix "$dir" --no-audit --no-fund --ignore-scripts --loglevel error "openclaw@$version" >&2
	# OpenClaw completes its installation on its first start. Parallel tests must not race to do that.
	HOME=$dir/home OPENCLAW_NO_AUTO_UPDATE=1 "$dir/node" "$dir/node_modules/openclaw/openclaw.mjs" --version >&2
	echo $version >"$dir/installed"
}

# E2B's SDKs, and a framework that is built on them.
install_sdks() {
	local dir=${CORF_TEST_SDK:-$cache/sdk}
	local python=(e2b==2.68.0 e2b-code-interpreter==2.11.15 smolagents==1.26.0 pytest==9.2.0) node=(e2b@2.52.0 @e2b/code-interpreter@2.8.0)
	[ "$(cat "$dir/installed" 2>/dev/null)" != "${python[*]} ${node[*]}" ] || return 0
	say "Installing E2B's SDKs in $dir"
	python3 -m venv "$dir/python"
	"$dir/python/bin/pip" install --quiet --no-compile --disable-pip-version-check "${python[@]}" >&2
	npm install --prefix "$dir" --no-audit --no-fund --ignore-scripts --loglevel error "${node[@]}" >&2
	echo "${python[*]} ${node[*]}" >"$dir/installed"
}

# Debian's packages come first, in one call of apt-get, because the other groups may need them.
for group; do
	[[ $group != *-packages ]] || "need_${group//-/_}"
done
install_needed
for group; do
	[[ $group == *-packages ]] || "install_${group//-/_}"
done
