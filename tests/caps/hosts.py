import shutil
from dataclasses import replace


def with_second_host(context):
    """The fake host once more, under the name `other`."""
    programs = context.data.root.parent / "bin"
    shutil.copy(programs / "fake", programs / "other")
    return replace(context, hosts=(*context.hosts, replace(context.hosts[0], name="other")))
