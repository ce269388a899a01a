import os


def snapshot(folder):
    """Every name below the folder, with its bytes or its link's target."""
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }
