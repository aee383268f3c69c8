// biome-ignore-all lint/suspicious/noControlCharactersInRegex: terminals are spoken to in control characters
const COLOUR = /\x1b\[[\d;:]*m/g;
const OTHER_CONTROLS =
  /\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b\[[0-?]*[ -/]*[@-ln-~]|\x1b[()][A-Z\d]|\x1b[78=>]|[\x07\x08]/g;

/** What a terminal is left showing of one line, with its colours. A progress bar redraws itself after each "\r". */
export function shownLine(line: string): string {
  const frames = line.replace(OTHER_CONTROLS, '').split('\r');
  return frames.findLast((frame) => frame.replace(COLOUR, '').trim()) ?? frames.at(-1) ?? '';
}

export function withoutColour(text: string): string {
  return text.replace(COLOUR, '');
}
