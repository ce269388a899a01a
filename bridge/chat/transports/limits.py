"""What the transports agree on."""

from bridge.chat.transport import Undeliverable

MAX_IMAGE_BYTES = 5 << 20
IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})


def check_image_size(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        raise Undeliverable(f"The image is larger than {MAX_IMAGE_BYTES >> 20} MiB.", "drop")


def seconds_to_wait(failures: int) -> float:
    """After this many failures in a row."""
    return min(2.0 ** min(failures - 1, 6), 60)
