export type LogLevel = 'error' | 'warn' | 'info' | 'debug' | 'trace';

/** Receives the library's messages. Nothing below `cli/` prints. */
export type Log = (level: LogLevel, message: string) => void;
