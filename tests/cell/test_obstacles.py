"""Each system that keeps bubblewrap from starting is told apart, and gets its own remedy."""

import pytest

from bridge.sandbox.obstacles import explain

NO_MAP = "bwrap: setting up uid map: Permission denied"
NO_NAMESPACE = "bwrap: No permissions to create new namespace, likely because the kernel does not allow them."
UBUNTU = {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n", "usr/bin/bwrap": ""}
PROFILE = "etc/apparmor.d/bwrap-userns-restrict"
LOAD = f"sudo apparmor_parser -r /{PROFILE}"
COPY = f"sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /{PROFILE}"


def explained(root, files, said, bwrap="/usr/bin/bwrap"):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return explain(bwrap, said, root)


@pytest.mark.parametrize(
    ("files", "said", "cause", "remedy"),
    [
        (UBUNTU, NO_MAP, "AppArmor", f"`sudo apt-get install apparmor-profiles && {COPY} && {LOAD}`"),
        (UBUNTU, "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "AppArmor", LOAD),
        (UBUNTU | {"usr/share/apparmor/extra-profiles/bwrap-userns-restrict": ""}, NO_MAP, "AppArmor", f"`{COPY} &&"),
        (UBUNTU | {PROFILE: ""}, NO_MAP, "AppArmor", f"`{LOAD}`"),
        (UBUNTU | {PROFILE: "", "etc/apparmor.d/disable/bwrap-userns-restrict": ""}, NO_MAP, "AppArmor", "`sudo rm "),
        (UBUNTU | {".dockerenv": ""}, NO_NAMESPACE, "container", "seccomp=unconfined"),
        ({"run/.containerenv": ""}, "bwrap: Can't mount proc: Operation not permitted", "container", "unmask=ALL"),
        ({"run/secrets/kubernetes.io/a": "", ".dockerenv": ""}, NO_NAMESPACE, "container", "procMount"),
        (UBUNTU | {"proc/sys/user/max_user_namespaces": "0\n"}, NO_NAMESPACE, "turned off", "max_user_namespaces="),
        ({"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, NO_NAMESPACE, "turned off", "userns_clone=1"),
        ({"proc/self/status": "Seccomp:\t2\n"}, NO_NAMESPACE, NO_NAMESPACE, "RestrictNamespaces"),
        (UBUNTU | {"proc/self/status": "CapEff:\t000001ffffffffff\n"}, NO_MAP, NO_MAP, "outside any other sandbox"),
        (UBUNTU, "bwrap: Unknown option --bind-fd", "too old", "Linux 5.12"),
    ],
)
def test_the_cause_is_named_with_its_remedy(tmp_path, files, said, cause, remedy):
    found = explained(tmp_path, files, said)
    assert (cause in found[0], remedy in found[1], "apparmor_restrict" in found[1]) == (True, True, False), found


def test_apparmor_is_not_blamed_for_another_failure(tmp_path):
    assert explained(tmp_path, UBUNTU, "Exec format error") == ("bubblewrap cannot start (Exec format error)", None)


def test_a_bubblewrap_that_the_profile_does_not_cover_is_pointed_out(tmp_path):
    files = {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1"}
    remedy = explained(tmp_path, files, NO_MAP, "/opt/conda/bin/bwrap")[1]
    assert "not /opt/conda/bin/bwrap" in remedy
    assert "`sudo apt-get install bubblewrap && " in remedy
