import shutil

import pytest
from playwright.sync_api import sync_playwright

from fairmark.gradebook import open_gradebook
from fairmark.web import report_writer
from fairmark.web.app import create_app
from markers import SCHEME

FLAGS = "gpu quic background-networking component-update sync"


@pytest.fixture
def book(tmp_path):
    with open_gradebook(tmp_path, create=True) as book:
        book.record_scheme(SCHEME)
        yield book


@pytest.fixture
def app(book, monkeypatch):
    monkeypatch.setattr(report_writer, "PAUSE", 3600)
    return create_app(book.folder, "t")


@pytest.fixture
def client(app):
    return app.test_client()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        flags = [f"--disable-{flag}" for flag in FLAGS.split()]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)
