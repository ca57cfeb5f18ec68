import type { ProjectOptions } from '../project.ts';

export interface PlanOptions extends ProjectOptions {
  /** Plans only this export. */
  export?: string;
  /** `YYYY-MM-DD`: freezes `{date}`, which is otherwise the day of the apply. */
  date?: string;
  /** Writes `wave` and `parallel_safe` of the planned exports into the config. */
  annotateWaves?: boolean;
  /** Writes the plan to this file; or several, each to `<name>.<export>.json`. */
  output?: string;
  /** Told of each file that is written. */
  onWritten?(path: string): void;
}
