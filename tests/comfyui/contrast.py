"""The contrast of the pack's texts and icons in a page, as WCAG 2 defines it."""

MIN_CONTRAST = 4.5

_INKS = {"light": "#222", "dark": "#ddd"}
_HAS_INK = "(ink) => getComputedStyle(document.body).getPropertyValue('--input-text').trim() === ink"
_MEASURE = """() => {
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const paint = (colour, opacity) => {
    Object.assign(pixel, {fillStyle: colour, globalAlpha: opacity}).fillRect(0, 0, 1, 1);
    const linear = (byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...pixel.getImageData(0, 0, 1, 1).data].map(linear);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const contrast = (element, colour) => {
    const layers = [];
    for (let layer = element; !layer.matches(".ml-frame"); layer = layer.parentElement) layers.unshift(layer);
    let opacity = 1, behind = paint("#808080", 1);  // a text without a background of ours fails in either theme
    for (const style of layers.map((layer) => getComputedStyle(layer))) {
      opacity *= style.opacity;
      behind = paint(style.backgroundColor, opacity);
    }
    const front = paint(colour, opacity);
    return (Math.max(front, behind) + 0.05) / (Math.min(front, behind) + 0.05);
  };
  return [...document.querySelectorAll(".ml-frame *")]
    .filter((element) => element.checkVisibility() && !element.closest(":disabled"))
    .flatMap((element) => {
      const own = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
      const text = element.matches(".ml-icon") ? `icon of ${element.parentElement.ariaLabel}`
        : element.matches("input:not([type=checkbox]), select, textarea") ? element.value
        : own.map((node) => node.data).join("").trim();
      if (text) return [[text, contrast(element, getComputedStyle(element).color)]];
      const hint = element.placeholder;
      return hint ? [[hint, contrast(element, getComputedStyle(element, "::placeholder").color)]] : [];
    });
}"""


def contrasts(page):
    """(text, ratio) for everything of ours that is shown and not disabled."""
    return page.evaluate(_MEASURE)


def unreadable(page):
    """(theme, text, ratio) for what falls short in the light theme or the dark one. It leaves the page dark."""
    found = set()
    for theme, ink in _INKS.items():
        page.evaluate("(theme) => app.extensionManager.setting.set('Comfy.ColorPalette', theme)", theme)
        page.wait_for_function(_HAS_INK, arg=ink)
        found |= {(theme, text[:40], round(ratio, 2)) for text, ratio in contrasts(page) if ratio < MIN_CONTRAST}
    return sorted(found)
