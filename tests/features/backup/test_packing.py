"""ZIP files that are streamed, and the folders in which they are put together."""

import io
import os
import subprocess
import tracemalloc
import zipfile

from kitewell.core.store import staging
from kitewell.features.backup import archive


def packed(folder, count):
    (file := folder / "one").write_bytes(b"content")
    with archive.packing(folder) as packer:
        for number in range(count):
            yield from packer.add(file, f"documents/{number:064}")
        yield from packer.finish("label.json", {"files": count})


def test_memory_does_not_grow_with_the_number_of_files(tmp_path, monkeypatch):
    def peak(count):
        tracemalloc.start()
        try:
            assert sum(map(len, packed(tmp_path, count))) > 200 * count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr(archive, "CHUNK", 4096)
    assert peak(2000) < 1.5 * peak(400)


def test_a_directory_that_went_through_the_disk_lists_every_file(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "CHUNK", 512)
    with zipfile.ZipFile(io.BytesIO(b"".join(packed(tmp_path, 100)))) as zipped:
        assert [zipped.read(entry) for entry in zipped.infolist()] == [b"content"] * 100 + [b'{"files":100}']
    assert os.listdir(tmp_path) == ["one"]


def test_what_a_killed_process_staged_is_cleared_and_that_of_a_living_one_stays(tmp_path):
    with subprocess.Popen(["true"]) as ended:
        pass
    living = f".staging-{os.getppid()}-a"
    for name in (f".staging-{ended.pid}-a", living, ".staging-of-mine"):
        (tmp_path / name / "documents").mkdir(parents=True)
    staging.clear(tmp_path, tmp_path / "missing")
    assert set(os.listdir(tmp_path)) == {living, ".staging-of-mine"}
