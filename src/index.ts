// The library. The command line uses nothing else.
export { acceptChange } from './commands/accept.ts';
export type { StateChange } from './commands/change-state.ts';
export { check } from './commands/check/check.ts';
export type { ExportCheck } from './commands/check/check-export.ts';
export type { CheckOptions, CheckReport } from './commands/check/check-exports.ts';
export type { ColumnReport } from './commands/check/type-report.ts';
export { doctor } from './commands/doctor/doctor.ts';
export type { DoctorOptions, DoctorReport } from './commands/doctor/examine.ts';

<<<<<<< Updated upstream

export type { DoctorFinding } from './commands/doctor/finding.ts';

=======

export type { Finding } from './commands/doctor/finding.ts';
export type { Stage } from './commands/export-batch.ts';
export { type JournalOptions, journal, type MetricsOptions, metrics, type RunMetrics } from './commands/history.ts';

>>>>>>> Stashed changes

export type { Discovery } from './commands/init/discovery.ts';
export { discover, init } from './commands/init/init.ts';
export type { InitOptions, SurveyOptions } from './commands/init/options.ts';
export type { NewConfig } from './commands/init/write-config.ts';
export type { JournalEntry } from './commands/journal-entry.ts';
export type { ChunkEntry, ChunkRun, CursorEntry, ProgressionEntry, RunEntry } from './commands/list-state.ts';
export { listChunks, listCursors, listFiles, listProgression, listRuns } from './commands/list-state.ts';
export { finishRun, vacuumState } from './commands/maintain-state.ts';
export type { ProjectOptions } from './commands/project.ts';
export { resetChunks, resetProgress } from './commands/reset.ts';
export { restoreProgress } from './commands/restore.ts';
export { type RunOptions, run } from './commands/run.ts';
export { type ExportSummary, failureOf, type RunSummary } from './commands/summary.ts';
export { type ValidateOptions, type ValidationReport, validate } from './commands/validate.ts';
export type { RunObserver } from './commands/with-batch.ts';
export { configJsonSchema } from './config/json-schema.ts';
export type { Manifest } from './dataset/manifest.ts';
export type { Depth, Finding, Verification } from './dataset/verification.ts';
export { redact } from './errors/redact.ts';
export { errorReference } from './errors/reference.ts';
export type { ErrorCode } from './errors/registry.ts';
export { type ErrorReport, RivetError } from './errors/rivet-error.ts';
export { schemaChangeText } from './extract/drift.ts';
export type { RunReport } from './extract/report.ts';
export type { RowsRead } from './extract/run.ts';
export type { Log, LogLevel } from './log/log.ts';
export type { Diagnostic } from './plan/diagnostic.ts';
export type { FileEntry } from './state/files.ts';
export { version } from './version.ts';
