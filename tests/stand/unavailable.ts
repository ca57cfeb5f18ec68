/** A program that this machine cannot provide. The tests that need it are skipped, and fail under `CI=true`. */
export class Unavailable extends Error {
  override readonly name = 'Unavailable';
}

export const skipsAreAllowed = process.env.CI !== 'true';
