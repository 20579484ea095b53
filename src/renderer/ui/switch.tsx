import { Switch as Base } from '@base-ui/react/switch'

export function Switch(props: Base.Root.Props) {
  return (
    <Base.Root
      nativeButton
      render={<button type="button" />}
      className="flex h-5 w-9 shrink-0 rounded-full bg-line-strong p-0.5 outline-offset-1 disabled:opacity-50 data-checked:bg-accent"
      {...props}
    >
      <Base.Thumb className="size-4 rounded-full bg-card transition-transform data-checked:translate-x-4" />
    </Base.Root>
  )
}
