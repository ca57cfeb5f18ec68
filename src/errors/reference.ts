import { type ErrorName, registry } from './registry.ts';
import { RivetError } from './rivet-error.ts';

/** Every error code, as a Markdown table. */
export function errorReference(): string {
  const rows = (Object.keys(registry) as ErrorName[]).map((name) => {
    const { code, kind, exitCode, action } = new RivetError(name, '');
    const exit = kind === 'environment' ? '1, or 2 if transient' : exitCode;
    return `| \`${code}\` | ${kind} | ${exit} | ${action.replace(/[|<]/g, '\\$&')} |\n`;
  });
  return `| code | kind | exit | what to do |\n|---|---|---|---|\n${rows.join('')}`;
}
