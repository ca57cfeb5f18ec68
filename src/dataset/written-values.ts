import type { Placeholder } from '../config/placeholders.ts';
import type { Destination } from '../config/settings.ts';
import { openStore } from '../stores/open-store.ts';
import type { StoreOptions } from '../stores/store.ts';

/** The values of the one placeholder left in the path under which a folder exists, in order. */
export async function writtenValues(
  destination: Destination,
  name: Placeholder,
  options: StoreOptions,
): Promise<string[]> {
  const placeholder = `{${name}}`;
  const at = destination.path.indexOf(placeholder);
  if (at < 0) return [];
  const parent = destination.path.slice(0, destination.path.lastIndexOf('/', at) + 1);
  const [pattern = ''] = destination.path.slice(parent.length).split('/');
  const literals = pattern.split(placeholder);
  const valueIn = (folder: string): string[] => {
    const length = (folder.length - literals.join('').length) / (literals.length - 1);
    const value = folder.slice(at - parent.length).slice(0, length);
    return literals.join(value) === folder ? [value] : [];
  };
  const store = await openStore({ ...destination, path: parent }, options);
  try {
    return (await store.folders('')).flatMap(valueIn).sort();
  } finally {
    await store.close();
  }
}
