export type Depth = 'light' | 'sample' | 'full';

/** One thing that is wrong under a prefix. */
export interface Finding {
  kind: string;
  code: `RIVET_VERIFY_${string}`;
  detail: string;
  run_id?: string;
  part_id?: number;
  path?: string;
  column?: string;
  expected?: string | number;
  actual?: string | number;
  /** The path of an untracked object. */
  key?: string;
}

/** What reading a prefix back has shown. Other programs read this: fields are only ever added. */
export interface Verification {
  manifest_found: boolean;
  /** There is no manifest, marker or commit, so nothing could be checked. */
  legacy_run: boolean;
  parts_verified: number;
  parts_md5_verified: number;
  parts_failed: number;
  success_marker_consistent: boolean;
  manifest_self_consistent: boolean;
  passed: boolean;
  failures: Finding[];
  depth_level: Depth;
}
