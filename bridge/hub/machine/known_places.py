"""Where systems and toolchains keep things. Names with no leading slash are relative to a home folder."""

HOME_FOLDERS = ("/home/*", "/Users/*", "/root")

MOVED_BY = {
    ".config": "XDG_CONFIG_HOME",
    ".cache": "XDG_CACHE_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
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
)

SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/master.passwd", "/etc/security/opasswd"),
    *("/etc/ssh/ssh_host_*_key", "/etc/ssl/private", "/run/secrets"),
)

# Another process's variables and memory, and the links that lead to any file by way of a process.
PROCESS_SECRETS = tuple(f"/proc/*/{name}" for name in ("environ", "mem", "root", "cwd", "fd", "map_files", "task"))

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix", "/snap", "/gnu"),
    *("/var/lib/dpkg", "/var/lib/apt", "/var/lib/rpm", "/run/current-system", "/sys"),
    *("/System", "/Library", "/Applications"),
)

KERNEL_FILES = ("/proc", "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")

TOOLCHAINS_IN_HOME = (
    *(".pyenv", ".local/bin", ".local/lib", ".local/share/uv/python", ".local/share/uv/tools", ".local/pipx"),
    *(".local/share/pipx", ".local/share/virtualenvs", ".virtualenvs", ".cache/pypoetry/virtualenvs"),
    *("miniconda3", "anaconda3", "miniforge3", ".conda/envs", ".nvm", ".volta", ".fnm", ".local/share/fnm", ".bun"),
    *(".deno", ".rustup", ".cargo/bin", ".cargo/config.toml", "go/bin", "sdk", ".sdkman", ".rbenv", ".rvm", ".asdf"),
    *(".local/share/mise", ".ghcup", ".opam", ".dotnet", ".cache/ms-playwright", ".cache/node/corepack"),
    *(".config/git/ignore", ".config/git/attributes", ".gitignore_global", ".tool-versions", ".config/mise"),
)

TOOLCHAIN_VARIABLES = (
    *("JAVA_HOME", "GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "CONDA_PREFIX", "NVM_DIR", "ANDROID_HOME", "DOTNET_ROOT"),
    *("MISE_DATA_DIR", "ASDF_DATA_DIR", "PLAYWRIGHT_BROWSERS_PATH", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
)

CACHE_VARIABLES = ("GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache", "CCACHE_DIR")

THROWAWAY_IN_HOME = (".cargo", ".gradle", ".m2", ".npm", "go", ".local/state", ".config/configstore", ".config/go")

CACHES_IN_HOME = (
    *(".cache/pip", ".cache/uv", ".npm", ".cache/yarn", ".yarn/berry", ".local/share/pnpm", ".cargo/registry"),
    *(".cargo/git", "go/pkg", ".cache/go-build", ".m2/repository", ".gradle/caches", ".gradle/wrapper", ".ivy2"),
    *(".nuget/packages", ".gem/ruby", ".cache/composer", ".pub-cache", ".cache/ccache", ".cache/pre-commit"),
)

CONTROL_NAMES = (".git", ".bridge", ".mcp.json", ".husky", ".githooks")

CONTROL_IN_HOME = (
    *(".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshrc", ".zshenv", ".zprofile", ".config/fish"),
    *(".gitconfig", ".config/git", ".config/autostart", ".config/systemd", "Library/LaunchAgents"),
)
