"""What an audio file holds beside its samples: markers, a loop, tags and a layout."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import Tensor

from ..layout import Layout
from ..layout.hits import accents


@dataclass(frozen=True)
class TagNames:
    vorbis: str
    id3: str
    riff: bytes | None


TAGS = {
    "title": TagNames("TITLE", "TIT2", b"INAM"),
    "artist": TagNames("ARTIST", "TPE1", b"IART"),
    "album": TagNames("ALBUM", "TALB", b"IPRD"),
    "genre": TagNames("GENRE", "TCON", b"IGNR"),
    "date": TagNames("DATE", "TDRC", b"ICRD"),
    "track": TagNames("TRACKNUMBER", "TRCK", b"ITRK"),
    "composer": TagNames("COMPOSER", "TCOM", None),
    "copyright": TagNames("COPYRIGHT", "TCOP", b"ICOP"),
    "comment": TagNames("COMMENT", "COMM", b"ICMT"),
    "bpm": TagNames("BPM", "TBPM", None),
    "key": TagNames("INITIALKEY", "TKEY", None),
}


@dataclass(frozen=True)
class Marker:
    """A region or, if it has no length, a point."""

    name: str
    start_s: float
    duration_s: float = 0.0


@dataclass(frozen=True)
class Metadata:
    markers: tuple[Marker, ...] = ()
    loop_s: tuple[float, float] | None = None  # from its first sample to just after its last
    tags: Mapping[str, str] = field(default_factory=dict)  # by the keys of TAGS
    layout: Layout | None = None

    def loop(self, sample_rate: int) -> range | None:
        return range(*(round(time_s * sample_rate) for time_s in self.loop_s)) if self.loop_s else None


@dataclass(frozen=True, eq=False)
class MarkedAudio:
    waveform: Tensor  # float32 [channels, samples]
    sample_rate: int
    metadata: Metadata = Metadata()

    @property
    def duration_s(self) -> float:
        return self.waveform.shape[1] / self.sample_rate

    @property
    def loop(self) -> range | None:
        return self.metadata.loop(self.sample_rate)


def markers_of(layout: Layout) -> tuple[Marker, ...]:
    """A region for each section, and a point for each hit."""
    sections = [Marker(f"{each.id} {each.label}", each.start_s, each.duration_s) for each in layout.sections]
    hits = [Marker(each.name or ("sting" if each.is_sting else "hit"), each.time_s) for each in accents(layout)]
    return tuple(sorted(sections + hits, key=lambda marker: marker.start_s))
