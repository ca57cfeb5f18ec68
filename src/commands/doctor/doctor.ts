import type { DoctorOptions, DoctorReport } from './examine.ts';

/** Tries the config, the source's login, the state and each destination. A failure is in the report, and is not thrown. */
export async function doctor(options: DoctorOptions): Promise<DoctorReport> {
  return (await import('./examine.ts')).examine(options);
}
