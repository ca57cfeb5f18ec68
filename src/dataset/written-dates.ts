import type { Destination } from '../config/settings.ts';
import { openStore } from '../stores/open-store.ts';
import type { StoreOptions } from '../stores/store.ts';

/** The values of `{date}`, the one placeholder left in the path, under which a folder exists. Newest first. */
export async function writtenDates(destination: Destination, options: StoreOptions): Promise<string[]> {
  const at = destination.path.indexOf('{date}');
  if (at < 0) return [];
  const parent = destination.path.slice(0, destination.path.lastIndexOf('/', at) + 1);
  const [pattern = ''] = destination.path.slice(parent.length).split('/');
  const offset = at - parent.length;
  const store = await openStore({ ...destination, path: parent }, options);
  try {
    return (await store.folders(''))
      .map((name) => ({ name, date: name.slice(offset, offset + 'YYYY-MM-DD'.length) }))
      .filter(({ name, date }) => /^\d{4}-\d\d-\d\d$/.test(date) && pattern.replaceAll('{date}', date) === name)
      .map(({ date }) => date)
      .sort()
      .reverse();
  } finally {
    await store.close();
  }
}
