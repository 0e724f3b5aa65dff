"""The pages that the site shows before Python has started, rendered by a real session at build time."""

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from tqdm import tqdm

from ensemble_lab_app.execution.inline import InlineExecutor
from ensemble_lab_app.lessons.catalog import LessonCatalog
from ensemble_lab_app.session.messages import Message
from ensemble_lab_app.session.session import Session
from ensemble_lab_app.session.share import HIDDEN_IN_FRAMES
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.session.view_cache import ButtonAction, ViewCacheBuilder
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.static_site.files import SiteFiles
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import RenderedView, ViewRequest

Query = dict[str, str]

# A full page, a presentation, an iframe, and the iframe that the Share dialog offers.
_DISPLAY_MODES: tuple[Query, ...] = (
    {},
    {"present": "1"},
    {"embed": "1"},
    {"embed": "1", "hide": ",".join(sorted(HIDDEN_IN_FRAMES))},
)


class PrerenderedViews(NamedTuple):
    cache_index: dict[str, Any]
    rendered_views: dict[ViewRequest, RenderedView]


def prerender_views(
    catalog: LessonCatalog, extra_links: Iterable[Query], files: SiteFiles
) -> PrerenderedViews:
    """Render each view's preset, each lesson step and `extra_links`. Add their chart packs to `files`."""
    queries = _list_queries(catalog, extra_links)
    keys_by_alias = {
        urlencode(query): SessionState(query, catalog=catalog).format_link() for query in queries
    }
    keys = dict.fromkeys(keys_by_alias.values())

    view_cache = ViewCacheBuilder(aliases=keys_by_alias)
    executor = InlineExecutor()
    executor.view_cache.max_bytes = float("inf")
    rendered_views = {}
    for key in tqdm(keys, "Prerendering", unit="view", disable=None, leave=False):
        state = SessionState(parse_link(key), catalog=catalog)
        view_cache.add_page(key, _SessionPage(state, executor))
        request = ViewRequest.from_settings(state.settings)
        rendered_view = executor.view_cache.get_item(request)
        if rendered_view:
            rendered_views[request] = rendered_view

    # With one view per pack, a visit downloads only the charts that it shows.
    cache_index = view_cache.serialize(partial(files.add, "charts.bin"), views_per_pack=1)
    return PrerenderedViews(cache_index, rendered_views)


def _list_queries(catalog: LessonCatalog, extra_links: Iterable[Query]) -> list[Query]:
    locations = [{}, *({"view": name} for name in VIEWS), *_iterate_lesson_queries(catalog)]
    queries = [location | mode for mode in _DISPLAY_MODES for location in locations]
    # Clicking a tab also applies the view's preset, which a link to the view does not.
    for mode in _DISPLAY_MODES:
        state = SessionState(mode, catalog=catalog)
        queries += [parse_link(_get_link_after(state, "view", name)) for name in VIEWS]
    for link in extra_links:
        state = SessionState.create_strict(link, catalog=catalog)
        step_count = len(state.lesson.steps) if state.lesson else 0
        step_links = [_get_link_after(state, "step", str(step)) for step in range(1, step_count + 1)]
        queries += [link, *map(parse_link, step_links)]
    return queries


def _iterate_lesson_queries(catalog: LessonCatalog) -> Iterator[Query]:
    """Yield every query that opens a lesson step, whether by the lesson's name or by its number."""
    names = [lesson.name for lesson in catalog.lessons]
    numbers = [str(number) for number in range(len(catalog.lessons) + 1)]
    for identifier in [*names, *numbers]:
        lesson = catalog.find_lesson(identifier)
        if lesson is None:
            continue
        yield {"lesson": identifier}
        for step in range(1, len(lesson.steps) + 1):
            yield {"lesson": identifier, "step": str(step)}


def _get_link_after(state: SessionState, key: str, value: str) -> str:
    """Return the link that results from setting `key` to `value` with a control. `state` is unchanged."""
    changed_state = copy.copy(state)
    changed_state.apply_control(key, value)
    return changed_state.format_link()


class _SessionPage:
    """A page of the view cache whose messages are those of a live session."""

    def __init__(self, state: SessionState, executor: InlineExecutor) -> None:
        self._state = state
        self._executor = executor
        self._client = self._create_client()

    def render(self) -> Message:
        return self._client.initial_message

    def render_reply(self, action: ButtonAction) -> Message:
        if action.do == "answer":
            # A session keeps only the first answer to a step.
            return self._create_client().request(action)
        reply = self._client.request(action)
        self._client.request(ButtonAction("dialog"))
        return reply

    def get_target_key(self, action: ButtonAction) -> str:
        return _get_link_after(self._state, action.key, action.value)

    def _create_client(self) -> _SynchronousClient:
        return _SynchronousClient(copy.copy(self._state), self._executor)


class _SynchronousClient:
    """A session and its transport. Each request returns one message, after its jobs have finished."""

    def __init__(self, state: SessionState, executor: InlineExecutor) -> None:
        self._session = Session(state, self, executor)
        self._executor = executor
        self._last_message: Message = {}
        self.initial_message = self.request(ButtonAction("hello"))

    def send(self, message: Message) -> None:
        self._last_message = message

    def schedule_callback(self, callback: Callable[[], None], delay: float = 0) -> None:
        callback()

    def request(self, action: ButtonAction) -> Message:
        self._session.handle_message(action._asdict())
        if self._executor.is_busy:
            # Repeat the action once the view is ready, so that the reply to a hello is complete.
            self._executor.run()
            self._session.handle_message(action._asdict())
        return self._last_message
