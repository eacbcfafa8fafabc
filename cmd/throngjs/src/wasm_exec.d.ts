// The build copies wasm_exec.js from Go's own distribution. It declares these globals.
declare global {
  class Go {
    importObject: WebAssembly.Imports;
    run(instance: WebAssembly.Instance): Promise<void>;
  }
  var throngStarted: ((module: unknown) => void) | undefined;
}
export {};
