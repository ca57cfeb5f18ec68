import type { Place } from '../place.ts';

export function hasParentSegment(path: string): boolean {
  return path.split(/[/\\]/).includes('..');
}

/** For a name that becomes part of a file's or a folder's name. */
export function checkFileName(name: string, place: Place): void {
  if (/^$|^\.|\.\.|[/\\\p{Cc}]/u.test(name)) {
    throw place.error(
      'CONFIG_PATH_UNSAFE',
      'This goes into file names, so it cannot be empty, start with a dot, or hold `/`, `\\`, `..` or a control character.',
    );
  }
}
