"""Where systems and toolchains keep things. Names with no leading slash are relative to a home folder."""

HOME_FOLDERS = ("/home/*", "/Users/*", "/root")

MOVED_BY = {
    ".config": "XDG_CONFIG_HOME",
    ".cache": "XDG_CACHE_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
    ".asdf": "ASDF_DATA_DIR",
    ".bun": "BUN_INSTALL",
    ".cache/ccache": "CCACHE_DIR",
    ".cache/go-build": "GOCACHE",
    ".cache/ms-playwright": "PLAYWRIGHT_BROWSERS_PATH",
    ".cache/node/corepack": "COREPACK_HOME",
    ".cache/pip": "PIP_CACHE_DIR",
    ".cache/pypoetry": "POETRY_CACHE_DIR",
    ".cache/uv": "UV_CACHE_DIR",
    ".cargo": "CARGO_HOME",
    ".config/mise": "MISE_CONFIG_DIR",
    ".gradle": "GRADLE_USER_HOME",
    ".local/share/fnm": "FNM_DIR",
    ".local/share/mise": "MISE_DATA_DIR",
    ".local/share/pnpm": "PNPM_HOME",
    ".local/share/uv/python": "UV_PYTHON_INSTALL_DIR",
    ".local/share/uv/tools": "UV_TOOL_DIR",
    ".local/state/mise": "MISE_STATE_DIR",
    ".nvm": "NVM_DIR",
    ".pyenv": "PYENV_ROOT",
    ".rbenv": "RBENV_ROOT",
    ".rustup": "RUSTUP_HOME",
    ".sdkman": "SDKMAN_DIR",
    ".volta": "VOLTA_HOME",
    "go": "GOPATH",
    "go/pkg/mod": "GOMODCACHE",
}

SECRETS_IN_HOME = (
    # SSH, GPG and key stores
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains", ".pki", ".config/op"),
    *(".config/sops", ".config/age", ".vault-token"),
    # Clouds
    *(".aws", ".azure", ".config/gcloud", ".kube", ".oci", ".config/doctl", ".fly", ".config/rclone", ".s3cfg"),
    *(".boto", ".terraform.d/credentials.tfrc.json", ".terraformrc", ".pulumi/credentials.json", ".wrangler"),
    # Registries, forges and databases
    *(".npmrc", ".yarnrc.yml", ".pypirc", ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh"),
    *(".config/glab-cli", ".config/hub", ".docker/config.json", ".config/containers/auth.json", ".gem/credentials"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".m2/settings.xml", ".m2/settings-security.xml"),
    *(".gradle/gradle.properties", ".composer/auth.json", ".config/composer/auth.json", ".nuget/NuGet"),
    *(".config/pypoetry/auth.toml", ".local/share/uv/credentials", ".cache/huggingface/token", ".huggingface"),
    *(".cache/huggingface/stored_tokens", ".pgpass", ".my.cnf", ".bundle/config"),
    *(".config/pnpm/auth.ini", ".config/mise/age.txt"),
)

SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/master.passwd", "/etc/security/opasswd"),
    *("/etc/ssh/ssh_host_*_key", "/etc/ssl/private", "/run/secrets", "/Library/Keychains"),
)

# Another process's variables and memory, and the links that lead to any file by way of a process.
PROCESS_SECRETS = tuple(f"/proc/*/{name}" for name in ("environ", "mem", "root", "cwd", "fd", "map_files", "task"))

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix", "/snap", "/gnu"),
    *("/var/lib/dpkg", "/var/lib/apt", "/var/lib/rpm", "/run/current-system", "/sys"),
    # Not all of /System, in which Volumes/Data leads to every file of the user's.
    *("/System/Library", "/System/Applications", "/System/Volumes/Preboot", "/Library", "/Applications"),
)

KERNEL_FILES = ("/proc", "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")

TOOLCHAINS_IN_HOME = (
    *(".local/pipx", ".local/share/pypoetry", ".dotnet"),
    *("miniconda3", "anaconda3", "miniforge3", ".conda/envs", ".fnm", ".deno", "sdk", ".rvm", ".ghcup", ".opam"),
    # Settings that hold no secret. For those that can, see `managers`.
    *(".config/git/ignore", ".config/git/attributes", ".gitignore_global", ".editorconfig", ".cargo/env"),
    *(".tool-versions", ".python-version", ".node-version", ".nvmrc", ".ruby-version", ".java-version", ".asdfrc"),
    *(".default-npm-packages", ".default-python-packages", ".config/uv/.python-version", ".config/direnv/lib"),
    *(".config/go/telemetry/mode", ".m2/toolchains.xml", ".config/ruff", ".config/mypy", ".config/rustfmt"),
)
"""A confined command can read these."""

TOOLCHAIN_VARIABLES = (
    *("JAVA_HOME", "GOROOT", "CONDA_PREFIX", "ANDROID_HOME", "DOTNET_ROOT", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
    *("ASDF_DIR", "UV_CONSTRAINT"),
)

STATE_IN_HOME = (
    *(".local/bin", ".local/lib", ".local/share/pipx", ".cargo/bin", "go/bin"),
    *(".pyenv", ".nvm", ".volta", ".local/share/fnm", ".bun", ".rustup", ".sdkman", ".rbenv", ".asdf", ".gradle/jdks"),
    *(".local/share/mise", ".local/state/mise", ".config/mise", ".local/share/direnv", ".local/share/pnpm"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/virtualenvs", ".virtualenvs", ".gem/ruby"),
    *(".cache/pypoetry", ".cache/ms-playwright", ".cache/node/corepack", ".yarn/berry", ".m2/wrapper"),
    *(".gradle/wrapper", ".m2/repository", ".gradle/caches", ".ivy2", ".nuget/packages", ".pub-cache"),
)
"""What tools have installed or been told. A confined command changes these on a layer, or else can only read them."""

CACHES_IN_HOME = (
    *(".cache/pip", ".cache/uv", ".npm", ".cache/yarn", ".cache/pnpm", ".cache/node-gyp", ".cargo/registry"),
    *(".cargo/git", "go/pkg", "go/pkg/mod", ".cache/go-build", ".cache/composer", ".cache/ccache", ".cache/pre-commit"),
)
"""What can be fetched or built again. A confined command changes these on a layer, or else gets empty ones."""

THROWAWAY_IN_HOME = (*(".config", ".local", ".cargo", ".gradle", ".m2", ".npm", ".yarn", "go"),)
"""A session has its own of these, in which a tool that the user has never run can make its folders."""

CONTROL_NAMES = (
    *(".git", ".bridge", ".mcp.json", ".husky", ".githooks"),
    # What direnv and editors run as they enter or open a folder.
    *(".envrc", ".vscode", "*.code-workspace", ".devcontainer", ".devcontainer.json", ".zed", ".helix", ".fleet"),
    *(".nvim.lua", ".nvimrc", ".exrc", ".lvimrc", ".lazy.lua", ".dir-locals.el", ".dir-locals-2.el", "*.run.xml"),
    *(".idea/workspace.xml", ".idea/runConfigurations", ".idea/watcherTasks.xml", ".idea/startup.xml", ".idea/tools"),
    *(".cursor/mcp.json", ".cursor/hooks.json", ".cursor/hooks", ".cursor/environment.json", ".gemini/settings.json"),
)

CONTROL_IN_HOME = (
    *(".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshrc", ".zshenv", ".zprofile", ".config/fish"),
    *(".bash_aliases", ".bash_logout", ".bashrc.d", ".zlogin", ".zlogout", ".xprofile", ".config/environment.d"),
    *(".gitconfig", ".config/git", ".config/autostart", ".config/systemd", "Library/LaunchAgents"),
)

PROGRAMS_IN_HOME = (
    *("bin", ".local/bin", ".local/lib", ".cargo/bin", "go/bin", ".local/pipx", ".local/share/pipx", ".npm-global"),
    *(".pyenv", ".nvm", ".volta", ".local/share/fnm", ".bun", ".rustup", ".sdkman", ".rbenv", ".asdf", ".oh-my-zsh"),
    *(".local/share/mise", ".local/share/uv/python", ".local/share/uv/tools"),
)
"""What the user's shell and the hub start. Inside a workspace these have no layer, and so they are control files."""
