export function poolerWarning(pooler: string): string {
  return (
    `The source is reached through ${pooler}. Each worker holds one of its server connections while it reads: ` +
    'keep `parallel` below the size of the pool, or connect directly.'
  );
}
