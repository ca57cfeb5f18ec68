import { posix } from 'node:path';
import { expandDestination, type PlaceholderValues } from '../config/placeholders.ts';
import type { Destination } from '../config/settings.ts';

/** The prefix that one run wrote to. It names credentials, as the config does, and holds none. */
export interface Location {
  /** The `destinationKey` before the placeholders were filled. */
  template: string;
  destination: Destination;
}

export function locate(template: Destination, values: PlaceholderValues): Location {
  return { template: destinationKey(template), destination: expandDestination(template, values) };
}

/** Equal for two spellings of one prefix. It is stored with progress, so its form never changes. */
export function destinationKey(destination: Destination): string {
  if (destination.type === 'stdout') return 'stdout';
  if (destination.type === 'local') return posix.normalize(`${destination.path || '.'}/`);
  const account = destination.type === 'azure' && destination.accountName ? `${destination.accountName}/` : '';
  return `${destination.type}://${account}${destination.bucket}/${destination.path}`;
}
