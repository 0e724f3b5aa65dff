"""Each process imports only what it needs, and the settings reference matches the declarations."""

import subprocess
import sys
from pathlib import Path

import pytest

from helpers.settings_page import format_cards_table, format_settings_table

ROOT = Path(__file__).parents[2]

# scikit-learn itself imports pandas if it is installed, so it is blocked here, as in a browser.
_BLOCKED_IMPORTS_SCRIPT = """
import sys
class ImportBlocker:
    def find_spec(self, name, *_):
        if name in "panel param bokeh tornado pandas chardet python_calamine matplotlib tqdm".split():
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, ImportBlocker())
import ensemble_lab_app.execution.process_main
from helpers.sessions import Client
from ensemble_lab_app.views import VIEWS
client = Client("n=40&trees=3&replicates=5")
print(all(client.set_settings(view=view).send_action("dialog", value="share").cards for view in VIEWS))
print("Drop a CSV" in client.send_action("dialog", value="table").get_slot_text("dialog"))
"""


@pytest.mark.slow
def test_sessions_and_workers_do_not_import_panel_bokeh_tornado_or_pandas():
    stdout = subprocess.check_output(
        [sys.executable, "-c", _BLOCKED_IMPORTS_SCRIPT], text=True, cwd=ROOT / "tests"
    )
    assert stdout.split() == ["True", "True"]


def test_settings_reference_is_up_to_date():
    page = (ROOT / "docs" / "reference" / "settings.md").read_text(encoding="utf-8")
    assert format_settings_table(page_only=False) in page
    assert format_settings_table(page_only=True) in page
    assert format_cards_table() in page
