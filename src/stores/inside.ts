import { RivetError } from '../errors/rivet-error.ts';

/** Paths also come from manifests, which others can edit; none may lead out of the store's root. */
export function inside(path: string): string {
  if (!path.split(/[/\\]/).includes('..')) return path;
  throw new RivetError('CONFIG_PATH_UNSAFE', `The path ${path} leads out of the destination. Remove its \`..\`.`);
}
