import type { Engine } from './settings.ts';

/** What a config must know of each engine before any driver is loaded. The first scheme is the usual one. */
export const engines = {
  postgres: { schemes: ['postgresql', 'postgres'], port: 5432, hasSchemas: true, fullOnly: false },
  mysql: { schemes: ['mysql', 'mariadb'], port: 3306, hasSchemas: false, fullOnly: false },
  mssql: { schemes: ['sqlserver', 'mssql'], port: 1433, hasSchemas: true, fullOnly: false },
  mongo: { schemes: ['mongodb', 'mongodb+srv'], port: 27017, hasSchemas: false, fullOnly: true },
  oracle: { schemes: ['oracle'], port: 1521, hasSchemas: true, fullOnly: false },
} satisfies Record<Engine, { schemes: [string, ...string[]]; port: number; hasSchemas: boolean; fullOnly: boolean }>;

export const engineNames = Object.keys(engines) as Engine[];
