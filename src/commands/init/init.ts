// The rest of this folder loads on first use, so that other commands do not pay for it.
import type { Discovery } from './discovery.ts';
import type { InitOptions, SurveyOptions } from './options.ts';
import type { NewConfig } from './write-config.ts';

/** Makes a config from the source's catalog. With `output` it is saved, and the JSON Schema beside it. */
export async function init(options: InitOptions): Promise<NewConfig> {
  return (await import('./write-config.ts')).writeConfig(options);
}

/** What `init` would choose for each table, and from which candidates. With `output` it is saved as JSON. */
export async function discover(options: SurveyOptions): Promise<Discovery> {
  return (await import('./write-config.ts')).writeDiscovery(options);
}
