"""A PDF's pages as pictures, so that no browser opens a student's file.

They are drawn in a process of their own: a damaged or hostile file can't stall or crash the app.
"""

import io
import subprocess
import sys

import msgspec

MOST, SECONDS, MEMORY = 30, 20, 2**31  # Pages that are shown, and the limits for drawing them.
WIDTH, HEIGHT = 1400, 14_000  # The most pixels. A tablet's notes may be one very long page.


class Pages(msgspec.Struct, frozen=True):
    jpegs: list[bytes]
    count: int  # Of all its pages. It is 0 if the file can't be read.


def draw_pages(pdf: bytes) -> Pages:
    command = [sys.executable, "-P", __file__]
    try:
        done = subprocess.run(command, input=pdf, capture_output=True, timeout=SECONDS, check=True)
    except subprocess.SubprocessError:
        return Pages([], 0)
    return msgspec.msgpack.decode(done.stdout, type=Pages)


def _main() -> None:
    import pypdfium2

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    document = pypdfium2.PdfDocument(sys.stdin.buffer.read())
    document.init_forms()  # Without it, what was typed into a form's fields is not drawn.
    jpegs = []
    for index in range(min(len(document), MOST)):
        page, file = document[index], io.BytesIO()
        width, height = page.get_size()
        picture = page.render(scale=min(WIDTH / width, HEIGHT / height)).to_pil()
        picture.convert("RGB").save(file, "JPEG", quality=80)
        jpegs.append(file.getvalue())
    sys.stdout.buffer.write(msgspec.msgpack.encode(Pages(jpegs, len(document))))


if __name__ == "__main__":
    _main()
