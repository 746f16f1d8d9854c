"""`vksteps site --serve`, as an author uses it."""

from urllib.error import HTTPError

from previews import assert_stale_builds_end, serving, until
import pytest
from test_site_build import FILES, FIRST, PAGE


@pytest.fixture
def preview(write_book, run_cache):
    root = write_book(FILES).root
    with serving(root, root / "site/pages/built here", run_cache.parent) as preview:
        yield preview


def test_it_rebuilds_on_a_save_and_survives_a_broken_one(preview, vksteps):
    assert "reload.js" in preview.get("01_one/")
    assert "reload.js" not in (preview.root / "site/pages/built here/index.html").read_text("utf-8")
    assert f"{PAGE}:8" in preview.save(PAGE, FIRST.replace("main.py", "main.py nothing"))
    assert "Say &lt;hello&gt;" in preview.get("01_one/"), "the last good page stays"
    assert preview.save(PAGE, FIRST + "Mended.") == ""
    assert "Mended." in preview.get("01_one/index.html")
    second = vksteps("site", "--serve", "--port", preview.port)
    assert second.returncode == 1 and "Try another --port" in second.stdout


def test_a_save_ends_the_stale_build_with_all_its_runs(tmp_path, run_cache):
    assert_stale_builds_end(tmp_path, run_cache.parent)


def test_a_missing_page_says_so_and_turns_into_the_page(preview, browser):
    for path in ("03_later/", "03_later/step-1.html", "%3Cb%3E", "a%00b"):
        with pytest.raises(HTTPError, match="404") as caught:
            preview.get(path)
        assert b"No such page" in (page := caught.value.read()) and b"<b>" not in page

    def shows(text):  # a script that a reload interrupts gives None
        until(lambda: text in (browser.execute_script("return document.body?.innerText") or ""))

    browser.get(f"{preview.address}later.html")
    shows("No build has made /later.html")
    preview.write(PAGE, f"{FIRST}`vkNope`")
    shows("vkNope is not a Vulkan name")
    preview.write("site/pages/later.md", "# Later\n\nHere at last.\n")
    shows("Here at last.")
    preview.process.kill()
    shows("The server has stopped")
    browser.get("about:blank")  # or it would go on asking
