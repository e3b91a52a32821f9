"""The validated settings are kept in the user's cache, which nobody else may read or write."""

import pytest
from mulu.pipeline.config import loading, validation
from mulu.pipeline.files.checksums import read_checksummed, with_checksum

SOURCE = '[[source]]\nname = "wiki"\nkind = "wiki"\npath = "{}"\n'


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "mulu" / "settings"


def path_in_a_new_process(folder, written="notes"):
    (folder / "mulu.toml").write_text(SOURCE.format(written))
    loading._settings.cache_clear()
    return loading.load_settings(folder).sources["wiki"].path


def test_unchanged_settings_are_validated_once_even_with_no_sync(tmp_path, cache, monkeypatch):
    assert path_in_a_new_process(tmp_path) == "notes"
    monkeypatch.delattr(validation, "validate_config")
    assert path_in_a_new_process(tmp_path) == "notes"
    assert cache.stat().st_mode & 0o777 == 0o700


def test_an_edit_replaces_the_copy(tmp_path, cache):
    path_in_a_new_process(tmp_path, "secret")
    assert path_in_a_new_process(tmp_path, "public") == "public"
    (copy,) = cache.iterdir()
    assert "secret" not in copy.read_text()


def test_a_damaged_copy_is_made_again(tmp_path, cache):
    path_in_a_new_process(tmp_path)
    (copy,) = cache.iterdir()
    whole = copy.read_bytes()
    copy.write_bytes(whole.replace(b"notes", b"notez"))
    assert path_in_a_new_process(tmp_path) == "notes"
    assert copy.read_bytes() == whole


def test_a_folder_that_others_can_write_is_neither_believed_nor_written(tmp_path, cache):
    path_in_a_new_process(tmp_path)
    (copy,) = cache.iterdir()
    key, config = read_checksummed(copy)
    config["source"][0]["path"] = "elsewhere"
    copy.write_bytes(changed := with_checksum([key, config]))
    cache.chmod(0o777)
    assert path_in_a_new_process(tmp_path) == "notes"
    assert copy.read_bytes() == changed


def test_settings_load_with_no_room_for_a_cache(tmp_path, cache):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    assert path_in_a_new_process(tmp_path) == "notes"
