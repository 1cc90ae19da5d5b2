// Values as people read them. Times are in UTC, as on the command line and in evidence.

export const DAY_MS = 86_400_000;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** @param {number} ms */
export const day = (ms) => `${new Date(ms).getUTCDate()} ${MONTHS[new Date(ms).getUTCMonth()]}`;

/** @param {number} ms */
export const date = (ms) => `${day(ms)} ${new Date(ms).getUTCFullYear()}`;

/** @param {number} ms */
export const minute = (ms) => `${date(ms)}, ${new Date(ms).toISOString().slice(11, 16)}`;

/** @param {number} ms */
export const second = (ms) => `${date(ms)}, ${new Date(ms).toISOString().slice(11, 19)}`;

/** @param {number} value */
export const number = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 20 });

/** @param {number} value @param {string} one @param {string} [many] */
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `TIMED_OUT` as "Timed out". @param {string} code */
export const words = (code) => sentence(code.toLowerCase().replaceAll("_", " "));
