/** Filled in by the bundler. */
declare const BUILD: { version: string; commit: string } | undefined;

const build = typeof BUILD === 'undefined' ? { version: '0.0.0', commit: 'unknown' } : BUILD;

export const version: string = build.version;
export const versionLine: string = `rivet ${build.version} (${build.commit})`;
