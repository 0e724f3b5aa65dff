"""Play, Pause and Step. They change a real setting, so its slider and the link follow the animation."""

from ensemble_lab.parameter_parsing import Values
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.common.playback import Playback


class AnimationPlayer:
    """Moves one setting through the values (`stops`) of a `Playback`. The browser supplies the timer."""

    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._is_playing = False
        self._playback: Playback | None = None
        self._settings_after_move: PageSettings | None = None
        self._initial_values: Values = {}

    @property
    def playback(self) -> Playback | None:
        """The playback that is playing or paused, or None once anything else has changed the settings."""
        return self._playback if self._state.requested_settings is self._settings_after_move else None

    @property
    def playing_key(self) -> str:
        """The key of the animated setting while playing, and otherwise an empty string."""
        return self.playback.key if self.playback and self._is_playing else ""

    @property
    def final_tree_count(self) -> int:
        """The last value of a playback of `trees`, which fixes the chart's axis, and otherwise 0."""
        return int(self.playback.stops[-1]) if self.playback and self.playback.key == "trees" else 0

    @property
    def overridden_values(self) -> Values:
        """While playing, the animated setting's value from before the playback. Otherwise empty."""
        return self._initial_values if self.playing_key else {}

    def toggle(self, playback: Playback, prefers_reduced_motion: bool) -> None:
        """Play or pause. With reduced motion, jump to the last stop, or from there to the first."""
        if self.playing_key == playback.key:
            self._is_playing = False
        elif prefers_reduced_motion:
            self._move_to_stop(playback, stop_index=-1)
            self._is_playing = False
        else:
            self._is_playing = self._move_to_stop(playback)

    def pause(self) -> None:
        self._is_playing = False

    def cancel(self) -> None:
        """Stop playing and restore the animated setting. A paused playback keeps its current value."""
        if self.playing_key:
            self._state.update_settings(**self._initial_values)
        self._is_playing = False

    def step(self, playback: Playback) -> None:
        """Pause, and move to the next stop."""
        self._is_playing = False
        self._move_to_stop(playback)

    def advance(self) -> None:
        """Move to the next stop if playing, and pause at the last one."""
        playback = self.playback
        if self._is_playing and playback is not None:
            self._is_playing = self._move_to_stop(playback)
        else:
            self._is_playing = False

    def _move_to_stop(self, requested_playback: Playback, stop_index: int = 0) -> bool:
        """Move to the remaining stop at `stop_index`, or to the first stop if none remain.

        Return whether any stops remain after the move.
        """
        playback = self.playback
        if playback is None or playback.key != requested_playback.key:
            self.cancel()
            playback = requested_playback
            self._initial_values = {playback.key: getattr(self._state.requested_settings, playback.key)}
        remaining_stops = playback.list_remaining_stops(getattr(self._state.settings, playback.key))
        value = remaining_stops[stop_index] if remaining_stops else playback.stops[0]
        self._state.update_settings(**{playback.key: value})
        self._playback = playback
        self._settings_after_move = self._state.requested_settings
        return bool(playback.list_remaining_stops(value))
