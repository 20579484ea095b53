/** Runs the tasks of each key one after another, in the order given. */
export class KeyedLock {
  private readonly last = new Map<string, Promise<unknown>>()

  isHeld(key: string): boolean {
    return this.last.has(key)
  }

  async run<T>(key: string, task: () => Promise<T>): Promise<T> {
    const done = (this.last.get(key) ?? Promise.resolve()).then(task, task)
    this.last.set(key, done)
    try {
      return await done
    } finally {
      if (this.last.get(key) === done) this.last.delete(key)
    }
  }
}
