// Every pattern here runs in linear time: none can fail after it has scanned an unbounded stretch of text.

const mask = '***';
const secretName =
  /password|passwd|passphrase|pwd|secret|token|signature|credential|(?:api|access|account|secret|private)[_-]?key|\bsig\b/i;
/** Where a URL or a bare value stops: at a space, or at the quote that closes a JSON string. */
const valueEnd = String.raw`\s|"(?:[,:}\]]|\s|$)|$`;
const secretPair = new RegExp(
  String.raw`((?:${secretName.source})=)(?:'[^']*'?|\{[^}]*\}?|\S+?(?=[&;][\w .-]{1,80}=|${valueEnd}))`,
  'gi',
);
const urlBody = new RegExp(String.raw`://\S*?(?=${valueEnd})`, 'g');

/** Masking a password such as `postgres` in ordinary prose would ruin the message, and so give the password away. */
const ordinaryWord = /^(?:.{0,5}|[a-z]{6,8}|\d{6,8})$/is;
const unmistakableLength = 12;

const remembered = new Map<string, RegExp>();

/** Whether a variable or parameter of this name should be taken to hold a secret. */
export function isSecretName(name: string): boolean {
  return secretName.test(name);
}

/** From now on `redact` masks this value in this thread, also where it is percent-encoded or escaped for JSON. */
export function rememberSecret(value: string): void {
  if (ordinaryWord.test(value)) return;
  const percentEncoded = encodeURIComponent(Buffer.from(value).toString());
  for (const form of [value, percentEncoded, JSON.stringify(value).slice(1, -1)]) {
    const literal = form.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    const pattern = form.length >= unmistakableLength ? literal : `(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])`;
    remembered.set(form, new RegExp(pattern, 'g'));
  }
}

/** Masks remembered secrets, the values of pairs such as `password=…`, and the passwords of URLs. */
export function redact(text: string): string {
  return [...remembered]
    .sort(([a], [b]) => b.length - a.length)
    .reduce((masked, [, pattern]) => masked.replace(pattern, mask), text)
    .replace(secretPair, `$1${mask}`)
    .replace(urlBody, maskUrlPassword);
}

/** A password that nobody percent-encoded may hold `/ ? # @ :`, so it runs from the first colon to the last `@`. */
function maskUrlPassword(body: string): string {
  const start = '://'.length;
  const colon = body.indexOf(':', start);
  const at = body.lastIndexOf('@');
  if (colon < 0 || at < colon || body.slice(start, colon).includes('/')) return body;
  return `${body.slice(0, colon + 1)}${mask}${body.slice(at)}`;
}
