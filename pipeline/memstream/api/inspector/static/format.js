// Times and numbers, in the browser's own language and time zone.

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const moment = (time) => MOMENT.format(new Date(time));
export const lag = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
export const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;
export const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

/** For a `datetime-local` input. */
export function toLocal(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** From one. The offset is kept, because "tomorrow" in a turn depends on the speaker's calendar day. */
export function fromLocal(value) {
  const east = -Math.round(new Date(value).getTimezoneOffset());
  const [hours, minutes] = [Math.abs(east) / 60, Math.abs(east) % 60].map((n) => `${Math.floor(n)}`.padStart(2, "0"));
  return `${value}${east < 0 ? "-" : "+"}${hours}:${minutes}`;
}
