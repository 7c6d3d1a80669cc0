"""Small clips: one whose frames show their own numbers as black and white stripes, and one to be looked at."""

import av
import numpy as np

from musiclayout.evaluation.experiments.edited_clips import write_video

FPS = 25
N_STRIPES = 10
TONE_HZ, TONE_RATE = 997, 48000
# For a page: the number that a video or an image shows.
SHOWN_NUMBER = """(shown) => {
  const row = new OffscreenCanvas(100, 10).getContext("2d");
  row.drawImage(shown, 0, 0, 100, 10);
  const isWhite = (stripe) => row.getImageData(10 * stripe + 5, 9, 1, 1).data[1] > 128;
  return [...Array(10).keys()].reduce((sum, stripe) => sum + (isWhite(stripe) << stripe), 0);
}"""


def write_clip(path, seconds, cuts_s=(), codec="libx264", tone_s=None, size=(180, 320)):
    """Each shot has its own colour above the stripes. `tone_s` is the start and end of a tone in its sound."""
    colours = [(200, 60, 40), (30, 90, 200), (230, 220, 90), (20, 70, 30)]
    with av.open(path, "w") as container:
        picture = container.add_stream(codec, FPS, {"b": "1M"})
        picture.codec_context.height, picture.codec_context.width = size
        if tone_s:
            sound = container.add_stream("aac", TONE_RATE, layout="mono")
            times_s = np.arange(round(seconds * TONE_RATE)) / TONE_RATE
            tone = 0.2 * np.sin(2 * np.pi * TONE_HZ * times_s) * (tone_s[0] <= times_s) * (times_s < tone_s[1])
            block = av.AudioFrame.from_ndarray(tone[None].astype("float32"), "fltp", "mono")
            block.rate, block.pts = TONE_RATE, 0
            container.mux([*sound.encode(block), *sound.encode()])
        for number in range(round(seconds * FPS)):
            pixels = np.empty((*size, 3), "uint8")
            pixels[:] = colours[sum(number >= round(cut_s * FPS) for cut_s in cuts_s) % len(colours)]
            pixels[-24:] = 255 * (number >> np.arange(N_STRIPES) & 1).repeat(size[1] // N_STRIPES)[:, None]
            container.mux(picture.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(picture.encode())


def write_scenery(path):
    """Half a minute of hills that pass under four skies, for the manual's pictures."""
    down, across = np.mgrid[0:1:180j, 0:1:320j]

    def shot(seconds, high, low, sun_x, speed):
        sky = np.array(high) + down[..., None] * 1.4 * (np.array(low) - high)
        for time_s in np.arange(round(seconds * FPS)) / FPS:
            pixels = sky.clip(0, 255)
            pixels[np.hypot((across - sun_x) * 16 / 9, down - 0.45 + time_s / 50) < 0.11] = (255, 244, 214)
            for depth in (1, 2, 3):
                x = 7 * across + speed * depth * time_s + 9 * sun_x * depth
                pixels[down > 0.42 + 0.14 * depth + 0.07 * np.sin(x) + 0.03 * np.sin(2.7 * x)] = np.array(high) / (
                    1 + depth
                )
            yield pixels.astype("uint8")

    shots = [
        shot(7.2, (70, 80, 160), (255, 170, 120), 0.3, 0.05),
        shot(6.4, (60, 150, 230), (210, 240, 255), 0.7, 0.15),
        shot(9.6, (200, 70, 60), (255, 200, 80), 0.5, 0.6),
        shot(6.8, (20, 30, 70), (70, 90, 150), 0.2, 0.03),
    ]
    write_video(path, (pixels for each in shots for pixels in each), FPS)


def frame_numbers(source):
    with av.open(source) as container:
        rows = [frame.to_ndarray(format="gray")[-8] for frame in container.decode(video=0)]
    return [int((row.reshape(N_STRIPES, -1).mean(1) > 128) @ 2 ** np.arange(N_STRIPES)) for row in rows]


def expect_frame(panel, number):
    script = f"([video, number]) => video.readyState > 1 && !video.seeking && ({SHOWN_NUMBER})(video) === number"
    panel.page.wait_for_function(script, arg=[panel.locator("video").element_handle(), number])
