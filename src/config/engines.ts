import type { Engine } from './settings.ts';

/** What a config must know of each engine before any driver is loaded. The first scheme is the usual one. */
export const engines = {
  postgres: { schemes: ['postgresql', 'postgres'], port: 5432 },
  mysql: { schemes: ['mysql', 'mariadb'], port: 3306 },
  mssql: { schemes: ['sqlserver', 'mssql'], port: 1433 },
  mongo: { schemes: ['mongodb', 'mongodb+srv'], port: 27017 },
  oracle: { schemes: ['oracle'], port: 1521 },
} satisfies Record<Engine, { schemes: [string, ...string[]]; port: number }>;

export const engineNames = Object.keys(engines) as Engine[];
