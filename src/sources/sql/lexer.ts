/** An engine's quoting and comments. Each pattern is sticky and matches one whole token. */
export interface Lexis {
  lineComment: RegExp;
  nestsComments: boolean;
  string: RegExp;
  /** One character opens the name and one closes it; inside, the closing one is doubled. */
  quotedName: RegExp;
}

export interface Token {
  /** A word is a keyword, a bare name or a number. It may hold a `${NAME}`. */
  kind: 'word' | 'quoted' | 'string' | 'symbol';
  text: string;
  start: number;
  /** How many parentheses enclose it. A parenthesis does not enclose itself. */
  depth: number;
}

const space = /\s+/y;
const operator = /<=|>=|<>|!=|::|\|\||->>?/y;
const word = /(?:\$\{[^}]*\}|[\w$\u0080-\uffff])+/y;

/** The tokens of a query, without layout and comments. It never fails: judging the syntax is the server's job. */
export function tokenize(sql: string, lexis: Lexis): Token[] {
  const tokens: Token[] = [];
  let depth = 0;
  for (let start = skipBlank(sql, 0, lexis); start < sql.length; ) {
    const [kind, text] = tokenAt(sql, start, lexis);
    if (text === ')') depth--;
    tokens.push({ kind, text, start, depth });
    if (text === '(') depth++;
    start = skipBlank(sql, start + text.length, lexis);
  }
  return tokens;
}

/** Whether the token is one of these lowercase keywords. */
export function isKeyword(token: Token | undefined, ...keywords: string[]): boolean {
  return token?.kind === 'word' && keywords.includes(token.text.toLowerCase());
}

function tokenAt(sql: string, start: number, lexis: Lexis): [Token['kind'], string] {
  for (const [kind, pattern] of [
    ['string', lexis.string],
    ['quoted', lexis.quotedName],
    ['word', word],
    ['symbol', operator],
  ] as const) {
    const text = matchAt(sql, start, pattern);
    if (text) return [kind, text];
  }
  return ['symbol', sql.charAt(start)];
}

function skipBlank(sql: string, start: number, lexis: Lexis): number {
  for (let at = start; ; ) {
    const blank = matchAt(sql, at, space) ?? matchAt(sql, at, lexis.lineComment);
    if (blank) at += blank.length;
    else if (sql.startsWith('/*', at)) at = blockCommentEnd(sql, at, lexis.nestsComments);
    else return at;
  }
}

function blockCommentEnd(sql: string, start: number, nests: boolean): number {
  const marks = nests ? /\/\*|\*\//g : /\*\//g;
  marks.lastIndex = start + 2;
  let open = 1;
  for (let mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    open += mark[0] === '/*' ? 1 : -1;
    if (open === 0) return marks.lastIndex;
  }
  return sql.length;
}

function matchAt(sql: string, start: number, pattern: RegExp): string | undefined {
  pattern.lastIndex = start;
  return pattern.exec(sql)?.[0];
}
