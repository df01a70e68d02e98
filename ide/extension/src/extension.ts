export function activate(): void {
  // The commands arrive with the engine client.
}
