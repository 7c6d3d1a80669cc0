"""Running a batch: check every row, then make those that are not there yet, one model at a time."""

import gc
import logging
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ...errors import MusicLayoutError, WriteError, is_out_of_memory
from ...generation import Whisper
from ...generation.notices import notices
from ...generation.processes import Processes
from ...generation.settings import take_seeds
from ...generation.song_list import read_song_list
from ...generation.song_names import name_key
from ...models.acestep.vetting import check_lora
from ...models.interface import Model
from ...models.progress import Progress
from ..generate import Job
from ..model_choice import load_chosen_model, parse_lora
from ..takes import check_model_for_output, take_outputs
from ..words import chosen_whisper, wants_words
from .columns import Columns
from .folder import MANIFEST, BatchFolder, Record, SavedTake
from .manifest import Entry, entries_of, write_manifest
from .songs import Song, songs_of, spread_seeds

log = logging.getLogger(__name__)


class Batch:
    """`shared` has the options for the cells that are empty. `say` gets a line for each thing that happens."""

    def __init__(
        self, song_list: Path, folder: Path, shared: Namespace, progress: Progress, say: Callable[[str], None]
    ) -> None:
        columns = Columns(song_list.absolute().parent)
        self._model_options = columns.model_options
        self._songs = songs_of(read_song_list(song_list), columns, shared)
        self._folder, self._progress, self._say = BatchFolder(folder), progress, say
        self._is_cancelled = False
        self._whispers: dict[str | None, Whisper | None] = {}

    def check(self) -> list[Song]:
        """Refuse what `generate` would refuse before loading a model. Returns the songs that are still to be made."""
        records, waiting, made = self._folder.records(), [], []
        with tempfile.TemporaryDirectory() as scratch:
            for index, song in enumerate(self._songs):
                self._report("checking the list", index, len(self._songs))
                record = records.get(name_key(song.name))
                if song.problem:
                    self._say(f"{song.heading}: {song.problem}")
                elif record and record.recipe == song.recipe:
                    made.append((song.recipe, record.takes[0].seed))
                else:
                    with self._surviving(song), notices(quietly=True) as notes:
                        self._folder.require_room(song, record)
                        _check(song.arguments_in(Path(scratch)))
                        waiting.append(song)
                    for note in notes:
                        self._say(f"{song.heading}: note: {note}")
        spread_seeds(waiting, made)
        n_refused = sum(bool(song.problem) for song in self._songs)
        self._say(f"{len(waiting)} to make, {len(made)} already made, {n_refused} refused.")
        return waiting

    def run(self, processes: Processes) -> list[Entry]:
        """Each process makes whole songs, on its own device."""
        with self._folder.claimed() if processes.is_main else nullcontext():
            waiting = []
            if processes.is_main:
                waiting = self.check()
                self._write_manifest()
            own = processes.share(processes.agree(waiting))
            for songs in self._by_model(own):
                self._make_all(songs, processes)
                gc.collect()  # so that the next model finds this one's memory free
            problems = dict(processes.gather([(song.row, song.problem) for song in own]))
            for song in self._songs:
                song.problem = problems.get(song.row, song.problem)
            return self._write_manifest() if processes.is_main else self.entries()

    def entries(self) -> list[Entry]:
        return entries_of(self._songs, self._folder.records())

    def _by_model(self, songs: Sequence[Song]) -> list[list[Song]]:
        groups: dict[str, list[Song]] = {}
        for song in songs:
            groups.setdefault(repr([getattr(song.arguments, name) for name in self._model_options]), []).append(song)
        return list(groups.values())

    def _make_all(self, songs: Sequence[Song], processes: Processes) -> None:
        alone = processes.alone(songs[0].arguments.device)
        with self._surviving(*songs):
            model = load_chosen_model(
                Namespace(**vars(songs[0].arguments) | {"device": alone.device}), alone, self._report
            )
        for song in [song for song in songs if not song.problem]:
            with self._surviving(song):
                self._make(song, model, alone)
            if processes.is_main:
                self._write_manifest()

    def _make(self, song: Song, model: Model, alone: Processes) -> None:
        with self._folder.making(song) as folder, notices(quietly=True) as notes:
            arguments = song.arguments_in(folder)
            outputs, job = take_outputs(arguments), Job(arguments)
            layout, results = job.make(model, self._whisper(job, alone), outputs, alone, self._report)
            seeds = take_seeds(arguments.seed, arguments.takes)
            takes = [
                SavedTake(file=file, seed=seed, score=report.score, faults=report.warnings())
                for file, seed, (_, report) in zip(song.files, seeds, results, strict=True)
            ]
            record = Record(
                name=song.name,
                recipe=song.recipe,
                prompt=song.prompt,
                model=model.name,
                duration_s=layout.duration_s,
                bpm=layout.bpm,
                key=layout.key,
                takes=takes,
                notes=notes,
            )
            self._folder.keep(folder, record)
        for take, (_, report) in zip(takes, results, strict=True):
            self._say(f"row {song.row}, {self._folder.path / take.file}: seed {take.seed}, {report.summary()}")

    def _whisper(self, job: Job, processes: Processes) -> Whisper | None:
        arguments = job.arguments
        if not (wants_words(arguments) and job.has_lyrics):
            return None
        if arguments.whisper not in self._whispers:
            self._whispers[arguments.whisper] = chosen_whisper(arguments, True, device=processes.placement().device)
        return self._whispers[arguments.whisper]

    def _report(self, stage: str, done: int, total: int) -> None:
        try:
            self._progress(stage, done, total)
        except Exception:
            self._is_cancelled = True
            raise

    @contextmanager
    def _surviving(self, *songs: Song) -> Iterator[None]:
        """An error costs only these songs, unless it is a full disk or the caller's cancelling."""
        try:
            yield
        except Exception as error:
            if self._is_cancelled or isinstance(error, WriteError):
                raise
            if is_out_of_memory(error):
                problem = "Out of memory. Ask for a shorter song or fewer takes, or use a smaller model."
            else:
                problem = str(error) if isinstance(error, MusicLayoutError | OSError) else repr(error)
            log.debug("A row failed.", exc_info=error)
            for song in songs:
                song.problem = problem
                self._say(f"{song.heading}: {problem}")

    def _write_manifest(self) -> list[Entry]:
        entries = self.entries()
        try:
            write_manifest(self._folder.path / MANIFEST, entries)
        except WriteError as error:  # Excel locks a file that it shows
            log.warning("%s If it is open, close it. The next song or run writes it again.", error)
        return entries


def _check(arguments: Namespace) -> None:
    take_outputs(arguments)
    Job(arguments)
    check_model_for_output(arguments)
    for text in arguments.lora:
        check_lora(Path(parse_lora(text).path))
