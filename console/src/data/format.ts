// Numbers and times as people read them.

export function count(value: number): string {
  return value.toLocaleString("en");
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function duration(ms: number): string {
  const rounded = Number(ms.toPrecision(3));
  return rounded < 1000 ? `${Number(rounded.toFixed(2))} ms` : `${rounded / 1000} s`;
}

export function age(at: string | number, now = Date.now()): string {
  const seconds = (now - new Date(at).getTime()) / 1000;
  if (seconds < 60) return "just now";
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  return seconds < 2 * 86400 ? `${Math.floor(seconds / 3600)} h ago` : `${Math.floor(seconds / 86400)} days ago`;
}

const TIME = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

/** In the user's time zone, with the day unless it is today. */
export function clock(at: string | number): string {
  const date = new Date(at);
  if (Number.isNaN(date.getTime())) return "";
  return date.toDateString() === new Date().toDateString()
    ? TIME.format(date)
    : `${DAY.format(date)} ${TIME.format(date)}`;
}

/** Drops a terminal's colours, and shows the other characters that would hide or reorder text. */
export function printable(text: string): string {
  return (
    text
      // biome-ignore lint/suspicious/noControlCharactersInRegex: the escape is what is looked for
      .replace(/\x1b\[[0-9;]*m|\r(?=\n)/g, "")
      .replace(/[^\P{Cc}\t\n]|\p{Bidi_Control}/gu, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`)
  );
}

/** The command line's notes, which start in lower case and have no full stop. */
export function sentences(notes: string[]): string {
  return printable(notes.map((note) => `${note.charAt(0).toUpperCase()}${note.slice(1)}.`).join(" "));
}

/** Whether each word of `filter` is in one of `texts`, in any case. */
export function matches(filter: string, texts: (string | null | undefined)[]): boolean {
  const all = texts.join("\n").toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}
