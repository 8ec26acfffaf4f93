export function Brand() {
  return (
    <span class="brand">
      <img src="dashboard.svg" alt="" width="24" height="24" />
      Merlon
    </span>
  );
}
