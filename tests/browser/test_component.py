"""`Lab` in a Panel layout and in JupyterLab, and the built wheel in a separate environment."""

import os
import site
import subprocess
import sys
import venv

import nbformat
from playwright.sync_api import expect

from browser.lab_page import LabPage
from browser.servers import PROJECT_ROOT, Server

TWO_LABS_SCRIPT = """
import panel as pn
from sklearn.datasets import load_iris
from ensemble_lab_app import Lab

first = Lab(dataset="moons", trees=5, cards="maps")
second = Lab(data=load_iris(as_frame=True).frame, target="target", trees=5, cards="maps")
button = pn.widgets.Button(label="From Python", on_click=lambda _: first.param.update(trees=40))
pn.Column(button, pn.pane.Str(pn.bind("Python sees {}".format, second.param.trees)), first, second).servable()
"""


def test_two_labs_in_one_layout_are_independent_and_python_sets_and_watches_them(new_lab_page, tmp_path):
    (tmp_path / "app.py").write_text(TWO_LABS_SCRIPT)
    with Server(tmp_path / "log", "-m", "panel", "serve", str(tmp_path / "app.py")) as server:
        first = new_lab_page(server.origin).open()
        second = LabPage(first.page, server.origin, nth=1)
        second.wait_until_idle()
        expect(second.root.locator(".badge")).to_contain_text("150 rows")
        before = first.hash_charts()
        second.move_slider("Trees", "ArrowRight")
        expect(first.page.get_by_text("Python sees 6")).to_be_visible()
        assert first.hash_charts() == before
        first.page.get_by_role("button", name="From Python").click()
        expect(first.get_card("forest")).to_contain_text("40 trees")
        expect(second.get_card("forest")).to_contain_text("6 trees")
        assert first.list_blank_charts() == second.list_blank_charts() == []
        assert first.link == {}
        assert "Traceback" not in server.log.read_text()


def test_the_component_is_interactive_in_jupyterlab(chromium, tmp_path):
    cells = (
        "import panel as pn\nfrom ensemble_lab_app import Lab\npn.extension(inline=True)",
        'lab = Lab(dataset="moons", trees=5, cards="maps")\nlab',
        'print("Python sees", lab.trees)\nlab.trees = 40',
    )
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, tmp_path / "lab.ipynb")
    flags = "--no-browser", "--allow-root", "--IdentityProvider.token=test", "--LabApp.news_url=None"
    flags += (f"--notebook-dir={tmp_path}", "--LabApp.extension_manager=readonly", "--ip=127.0.0.1")
    flags += ("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",)
    directory_variables = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    with (
        Server(tmp_path / "log", "-m", "jupyterlab", *flags, **directory_variables) as server,
        chromium.new_context(viewport={"width": 1600, "height": 1200}) as context,
    ):
        page = context.new_page()
        page.goto(f"{server.origin}/lab/tree/lab.ipynb?token=test")
        expect(page.get_by_text("| Idle")).to_be_visible()

        def run_cell(index):
            page.locator(".jp-CodeCell .cm-content").nth(index).press("Control+Enter")
            expect(page.locator(".jp-InputPrompt").nth(index)).to_have_text(f"[{index + 1}]:")

        run_cell(0)
        run_cell(1)
        lab = LabPage(page, server.origin)
        lab.wait_until_idle()
        before = lab.hash_chart("forest")
        lab.move_slider("Trees", "ArrowRight")
        assert lab.hash_chart("forest") != before
        run_cell(2)
        expect(page.get_by_text("Python sees 6")).to_be_visible()
        expect(lab.get_card("forest")).to_contain_text("40 trees")


def test_the_built_wheel_serves_the_page_without_the_checkout(new_lab_page, tmp_path):
    """The new environment shares the installed libraries, but not the editable install of this checkout."""
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=PROJECT_ROOT,
        check=True,
    )
    venv_directory = tmp_path / "venv"
    venv.create(venv_directory)
    python = venv_directory / ("Scripts" if os.name == "nt" else "bin") / "python"
    pip_arguments = ["--python", python, "install", "-q", "--no-deps", "--no-index", *tmp_path.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "pip", *pip_arguments], check=True)
    [package] = venv_directory.rglob("ensemble_lab_app")
    libraries = [path for path in sys.path if path.endswith("-packages")] + site.getsitepackages()
    (package.parent / "libraries.pth").write_text("\n".join(libraries))
    path_command = [
        python,
        "-c",
        "from ensemble_lab_app.assets import STATIC_DIRECTORY; print(STATIC_DIRECTORY)",
    ]
    assert subprocess.check_output(path_command, cwd=tmp_path, text=True).strip() == str(package / "static")

    command = str(python.with_name("ensemble-lab")), "serve", "--address", "127.0.0.1"
    with Server(tmp_path / "log", *command, python=python) as server:
        lab = new_lab_page(server.origin).open("lesson=bagging")
        assert lab.list_charts() and lab.list_blank_charts() == []
