import { RivetError } from '../errors/rivet-error.ts';
import type { Condition, Key, Shape, Source, Term } from '../sources/source.ts';
import { above, atMost, type Pages, type Slice, type Span, sameKey } from './plan.ts';
import { brokenWindows } from './windows.ts';

/** The keys above `after`, up to and including `last`. */
export interface Stretch {
  after?: Key;
  last: Key;
}

/** Finds the key that lies `skip` rows past the lowest of the selected ones. */
export type FindKey = (where: Condition[], terms: Term[], skip: number) => Promise<Key | undefined>;

/** A probe walks a page's index, which adds a sixth to its read. After a page with no gap, a few go without one. */
const counting = { pages: 7, fewestRows: 10_000 };

/** Cuts the first page off, and gives what remains. */
export async function cutPage(pages: Pages, findKey: FindKey): Promise<{ slice: Slice; rest?: Pages }> {
  const { folder, terms, after, orderBy } = pages;
  const upTo = (key: Key): Condition[] => [...pages.where, ...above(terms, after), atMost(terms, key)];
  const counted = countedEnd(pages);
  const last = counted ?? (await findKey(upTo(pages.last), terms, pages.size - 1)) ?? pages.last;
  if (sameKey(last, after)) {
    throw new RivetError(
      'SOURCE_KEYSET_KEY_COARSE',
      `A page of ${terms.map(({ column }) => column).join(', ')} ended on the key that it started after, so the ` +
        'source prints this key less exactly than it stores it. Page on another key, or use `mode: full`.',
    );
  }
  return {
    slice: { kind: 'slice', span: { kind: 'page', folder, after, last }, where: upTo(last), orderBy },
    rest: sameKey(last, pages.last)
      ? undefined
      : { ...pages, after: last, toCount: pagesToCount(pages, last, counted) },
  };
}

/** Where a page ends if its keys are consecutive. With gaps it holds fewer rows, never more. */
function countedEnd({ toCount, after, last, size }: Pages): Key | undefined {
  if (!toCount || !after) return undefined;
  const end = BigInt(after.join()) + BigInt(size);
  return end < BigInt(last.join()) ? [`${end}`] : last;
}

function pagesToCount({ toCount, after, size }: Pages, last: Key, counted: Key | undefined): number | undefined {
  if (toCount === undefined || size < counting.fewestRows) return undefined;
  if (counted) return toCount - 1;
  return after && BigInt(last.join()) - BigInt(after.join()) === BigInt(size) ? counting.pages : 0;
}

/** What the finished pages leave of the keys from `after` to `top`, and the highest key of them all. */
export async function unreadStretches(
  source: Source,
  shape: Shape,
  wanted: { terms: Term[]; after?: Key; top?: Key },
  done: readonly Span[],
): Promise<{ stretches: Stretch[]; highest?: Key }> {
  const compare = async (left: Key | undefined, right: Key | undefined): Promise<number> => {
    if (sameKey(left, right)) return 0;
    const order = left && right ? await source.compare(shape, wanted.terms, left, right) : left ? 1 : -1;
    if (order === undefined) throw brokenWindows('hold keys of another type');
    return order;
  };
  const ordered: Stretch[] = [];
  for (const chain of joinPages(done)) {
    let at = ordered.length;
    while (at > 0 && (await compare(ordered[at - 1]?.after, chain.after)) > 0) at--;
    ordered.splice(at, 0, chain);
  }

  const stretches: Stretch[] = [];
  let reached = wanted.after;
  for (const chain of ordered) {
    const gap = await compare(chain.after, reached);
    if (gap < 0) throw brokenWindows('overlap');
    if (gap > 0 && chain.after) stretches.push({ after: reached, last: chain.after });
    reached = chain.last;
  }
  if (wanted.top && (ordered.length === 0 || (await compare(wanted.top, reached)) > 0)) {
    return { stretches: [...stretches, { after: reached, last: wanted.top }], highest: wanted.top };
  }
  return { stretches, highest: ordered.at(-1)?.last };
}

/** Only the source can order keys, so pages that follow one another are joined first, to ask it less often. */
function joinPages(done: readonly Span[]): Stretch[] {
  const pages = done.map((span) => {
    if (span.kind !== 'page' || !Array.isArray(span.last)) throw brokenWindows('are not pages of a key');
    return span;
  });
  const byStart = new Map(pages.map((page) => [JSON.stringify(page.after), page]));
  const ends = new Set(pages.map((page) => JSON.stringify(page.last)));
  if (byStart.size < pages.length || ends.size < pages.length) throw brokenWindows('overlap');
  const following = (key: Key): Stretch | undefined => byStart.get(JSON.stringify(key));
  return pages
    .filter((page) => !ends.has(JSON.stringify(page.after)))
    .map(({ after, last }) => {
      let end = last;
      for (let next = following(end); next; next = following(end)) end = next.last;
      return { after, last: end };
    });
}
