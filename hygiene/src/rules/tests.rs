//! In each case, `#!` ends the lines on which the rule must fire. It must stay quiet on all others.

use std::path::Path;

use crate::{Config, Rule, module::Module, syntax::Parsed};

#[track_caller]
fn assert_with(config: &Config, rule: Rule, source: &str) {
    let parsed = Parsed::new(source).unwrap();
    assert!(super::could_apply(source, config));
    let findings = super::check(&Module::new(&parsed), Path::new("test_a.py"), config);
    let fired: Vec<_> = findings.iter().filter(|it| it.rule == rule).map(|it| it.line).collect();
    let marked: Vec<_> =
        (1..).zip(source.lines()).filter(|(_, line)| line.ends_with("#!")).map(|it| it.0).collect();
    assert_eq!(fired, marked);
}

#[track_caller]
fn assert_rule(rule: Rule, source: &str) {
    assert_with(&Config::default(), rule, source);
}

#[test]
fn a_pool_without_a_cap_is_found() {
    let source = r#"
from cuda.core import PinnedMemoryResourceOptions as Pinned
SHARED = DeviceMemoryResourceOptions() #!
def test_a():
    core.DeviceMemoryResourceOptions(ipc_enabled=True) #!
    Pinned() #!
    DeviceMemoryResourceOptions(max_size=0) #!
    DeviceMemoryResource(device, {"ipc_enabled": True}) #!
    PinnedMemoryResource(options=dict(max_size=None)) #!
    options = {}
    DeviceMemoryResource(device, options) #!
    note = "uncapped-pool-ok"; Pinned() #!
    Pinned()  # uncapped-pool-ok: covers this line alone
    Pinned() #!
"#;
    assert_rule(Rule::UncappedPool, source);
}

#[test]
fn a_capped_or_borrowed_pool_is_left_alone() {
    let source = r#"
options = {}
def test_a(options):
    """DeviceMemoryResourceOptions()"""
    DeviceMemoryResource(device)
    DeviceMemoryResource(device, options)
    DeviceMemoryResource(device, {"max_size": SIZE})
    DeviceMemoryResource(device, {**defaults})
    DeviceMemoryResourceOptions(max_size=2 << 20)
    DeviceMemoryResourceOptions(**settings)
    ManagedMemoryResourceOptions()
    late = DeviceMemoryResourceOptions()
    late.max_size = SIZE
    table = {}
    table["max_size"] = SIZE
    DeviceMemoryResource(device, table)
    # uncapped-pool-ok: the call fails,
    # as the device is wrong
    pool = DeviceMemoryResource(
        -1,
        DeviceMemoryResourceOptions(),
    )
    PinnedMemoryResource(
        PinnedMemoryResourceOptions(),
    )  # uncapped-pool-ok: the same
"#;
    assert_rule(Rule::UncappedPool, source);
}

#[test]
fn a_raw_pool_needs_its_max_size() {
    let source = r#"
def test_a():
    props = driver.CUmemPoolProps()
    err, pool = driver.cuMemPoolCreate(props) #!
    props = cudart.cudaMemPoolProps()
    props.maxSize = 2 << 20
    cudart.cudaMemPoolCreate(props)
def test_b():
    props = CUmemPoolProps()
    props.maxSize = 0
    lib.cuMemPoolCreate(byref(pool), byref(props)) #!
def test_managed():
    props = CUmemPoolProps()
    props.allocType = CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_MANAGED
    cuMemPoolCreate(props)
def test_unknown(props):
    cuMemPoolCreate(props)
"#;
    assert_rule(Rule::UncappedPool, source);
    assert_rule(
        Rule::UncappedPool,
        "def props(): return CUmemPoolProps()\ndef f(): cuMemPoolCreate(props()) #!",
    );
}

#[test]
fn a_pool_that_is_not_closed_is_found() {
    let source = r#"
POOL = DeviceMemoryResource(device, options) #!
def test_a():
    pool = DeviceMemoryResource(device, options=options) #!
    buffer = pool.allocate(8)
    buffer.close()
    pool.close
def test_b():
    pool = PinnedMemoryResource(options) #!
    pool = PinnedMemoryResource(options)
    pool.close()
    pool = PinnedMemoryResource(options) #!
def test_c():
    one, two = PinnedMemoryResource(options), 2 #!
    two.close()
    with PinnedMemoryResource(options) as not_a_context_manager: #!
        pass
    buffer = PinnedMemoryResource(options).allocate(8) #!
    buffer.close()
"#;
    assert_rule(Rule::UnclosedPool, source);
}

#[test]
fn a_pool_that_is_closed_or_borrowed_is_left_alone() {
    let source = r#"
def test_a(request):
    DeviceMemoryResource(device), DeviceMemoryResource(device_id=0), PinnedMemoryResource(options=None)
    ManagedMemoryResource(options)
    PinnedMemoryResource(options).close()
    PinnedMemoryResource(options)  # unclosed-pool-ok: the child closes it
    PinnedMemoryResource(options)  # uncapped-pool-ok: this raises
    late = PinnedMemoryResource(options)
    request.addfinalizer(late.close)
    with closing(PinnedMemoryResource(options)) as pool:
        pass
def test_b():
    if pinned:
        pool: Pool = PinnedMemoryResource(options)
    else:
        pool = DeviceMemoryResource(device, options)
    try:
        use(pool)
    finally:
        pool.close()
def test_c():
    pools = [PinnedMemoryResource(options) for _ in range(3)]
    pools.append(PinnedMemoryResource(options))
    one = PinnedMemoryResource(options)
    pools.append(one)
    for each in reversed(pools):
        each.close()
def test_d():
    one, two = PinnedMemoryResource(options), PinnedMemoryResource(options)
    [each.close() for each in (one, two)]
class TestE:
    def teardown_method(self):
        self.pool.close()
    def setup_method(self):
        self.pool = PinnedMemoryResource(options)
"#;
    assert_rule(Rule::UnclosedPool, source);
}

#[test]
fn an_owner_without_the_marker_is_found() {
    let source = r#"
def inner(): return ManagedMemoryResource(options)
def outer(): return inner() or outer()
@pytest.mark.slow
def test_direct(): #!
    DeviceMemoryResourceOptions(max_size=1)
async def test_through_helpers(): #!
    outer()
@pytest.mark.owns_pool
class TestMarked: pass
class TestA:
    def make(self): return outer()
    def test_through_self(self): #!
        self.make()
@pytest.fixture(scope="module")
def pool(request): #!
    request.node.add_marker("slow")
    yield inner()
"#;
    assert_rule(Rule::UnmarkedPool, source);
}

#[test]
fn a_marked_owner_or_a_borrower_is_left_alone() {
    let source = r#"
def make(): return PinnedMemoryResource(options)
def test_borrows(pool): DeviceMemoryResource(device); other.make()
@pytest.mark.owns_pool
def test_marked(): make()
@pytest.mark.owns_pool()
class TestMarked:
    class TestInner:
        def test_a(self): make()
class TestAttribute:
    pytestmark = pytest.mark.owns_pool
    def test_a(self): make()
@pytest.fixture
def pool(request):
    request.node.add_marker(pytest.mark.owns_pool)
    return make()
# unmarked-pool-ok: runs in a child process
@isolated
def test_child(): make()
"#;
    assert_rule(Rule::UnmarkedPool, source);
    assert_rule(
        Rule::UnmarkedPool,
        "def test_a(): PinnedMemoryResource(o)\npytestmark = [mark.gpu, mark.owns_pool]",
    );
}

#[test]
fn a_query_that_creates_the_default_pool_is_found() {
    let source = r#"
def test_a():
    cudart.cudaDeviceGetMemPool(0) #!
    cudart.cudaDeviceSetMemPool(0, pool)
    driver.cuDeviceGetDefaultMemPool(0) #!
    driver.cuMemGetDefaultMemPool(location, kind) #!
"#;
    assert_rule(Rule::DefaultPool, source);
}

#[test]
fn a_query_after_a_pool_is_set_is_left_alone() {
    let source = r#"
@pytest.fixture
def capped(): cuDeviceSetMemPool(0, pool)
def test_a():
    cudaDeviceSetMemPool(0, pool)
    cuDeviceGetMemPool(0)
def test_b(capped):
    cuDeviceGetMemPool(0)
    cuDeviceGetDefaultMemPool(0)  # default-pool-ok: it is what is tested
"#;
    assert_rule(Rule::DefaultPool, source);
}

#[test]
fn a_fraction_that_is_never_restored_is_found() {
    let source = r#"
@pytest.fixture
def too_early():
    torch.cuda.set_per_process_memory_fraction(1.0)
    yield
def test_a(too_early):
    torch.cuda.set_per_process_memory_fraction(1.0)
    torch.cuda.set_per_process_memory_fraction(0.5, 0) #!
    torch.cuda.set_per_process_memory_fraction(fraction=limit / total) #!
"#;
    assert_rule(Rule::MemoryFraction, source);
}

#[test]
fn a_restored_fraction_is_left_alone() {
    let source = r#"
from torch.cuda import get_per_process_memory_fraction, set_per_process_memory_fraction
def test_finally(before):
    try:
        set_per_process_memory_fraction(0.5)
    finally:
        set_per_process_memory_fraction(before)
@pytest.fixture
def restored():
    before = get_per_process_memory_fraction()
    yield
    set_per_process_memory_fraction(before)
def test_fixture(restored): set_per_process_memory_fraction(0.5)
def test_finalizer(request):
    request.addfinalizer(lambda: set_per_process_memory_fraction(1))
    set_per_process_memory_fraction(0.5)
class TestCleanup:
    def test_a(self):
        self.addCleanup(set_per_process_memory_fraction, 1.0)
        set_per_process_memory_fraction(0.5)
class TestTeardown:
    def tearDown(self): set_per_process_memory_fraction(1.0)
    def test_a(self): set_per_process_memory_fraction(0.5)
"#;
    assert_rule(Rule::MemoryFraction, source);
}

#[test]
fn names_come_from_the_settings() {
    let settings = "pools = { Arena = 0 }\noptions = ['Plan']\ncap = 'limit'\nmarker = 'arena'\nignore = ['default-pool']";
    let config = toml::from_str(settings).unwrap();
    assert_with(
        &config,
        Rule::UncappedPool,
        "Plan(max_size=1) #!\nPlan(limit=1)\nDeviceMemoryResourceOptions()",
    );
    assert_with(
        &config,
        Rule::UnmarkedPool,
        "def test_a(): Arena(p) #!\n@mark.arena\ndef test_b(): Arena(p)",
    );
    assert_with(&config, Rule::DefaultPool, "cuDeviceGetMemPool(0)");
    assert!(toml::from_str::<Config>("markers = 'arena'").is_err());
}

#[test]
fn lines_are_counted_as_python_counts_them() {
    for ending in ["\n", "\r\n", "\r"] {
        assert_eq!(Parsed::new(&["a = 1", "", "def f(:", "  pass", ""].join(ending)).err(), Some(3));
    }
}

#[test]
fn deep_nesting_needs_no_stack() {
    let source = format!("x = {}cuDeviceGetMemPool(0){} #!", "[".repeat(2000), "]".repeat(2000));
    assert_rule(Rule::DefaultPool, &source);
}

#[test]
fn a_pool_is_followed_through_collections_and_second_names() {
    let source = r#"
def test_enumerated():
    pools = [PinnedMemoryResource(options) for _ in range(2)]
    for i, pool in enumerate(reversed(pools)): pool.close()
def test_zipped():
    pools = [PinnedMemoryResource(options)]
    for pool, buffer in zip(pools, buffers): pool.close()
def test_zipped_with_what_is_closed():
    pools = [PinnedMemoryResource(options)] #!
    for pool, buffer in zip(pools, buffers): buffer.close()
def test_popped():
    pools = []
    pools += [PinnedMemoryResource(options)]
    while pools: pools.pop().close()
def test_indexed():
    pools = [PinnedMemoryResource(options)]
    first = pools[0]
    first.close()
def test_named_twice():
    pool = kept = PinnedMemoryResource(options)
    pool.close()
"#;
    assert_rule(Rule::UnclosedPool, source);
}

#[test]
fn the_marker_may_have_another_name() {
    let source = r#"
owner, slow = pytest.mark.owns_pool, pytest.mark.slow
@owner
def test_a(): PinnedMemoryResource(options)
@slow
def test_b(): PinnedMemoryResource(options) #!
"#;
    assert_rule(Rule::UnmarkedPool, source);
}

#[test]
fn a_pool_whose_creation_is_meant_to_fail_is_left_alone() {
    let source = r#"
def test_a(self):
    options = DeviceMemoryResourceOptions(ipc_enabled=True)
    with pytest.raises(RuntimeError, match="IPC"):
        DeviceMemoryResource(device, options=options)
    with self.assertRaises(ValueError):
        pool = PinnedMemoryResource(PinnedMemoryResourceOptions())
    with pytest.raises(MemoryError):
        pool = PinnedMemoryResource(PinnedMemoryResourceOptions()) #!
        pool.allocate(HUGE)
"#;
    assert_rule(Rule::UncappedPool, source);
    assert_rule(Rule::UnclosedPool, source);
}

#[test]
fn a_list_on_self_is_followed_into_the_method_that_closes_it() {
    let source = r#"
class Harness:
    def test_main(self):
        try: self.act()
        finally:
            for pool in self.pools: pool.close()
class TestA(Harness):
    def act(self):
        pool = PinnedMemoryResource(options)
        self.pools.append(pool)
        assert pool
    def forget(self):
        pool = PinnedMemoryResource(options) #!
        self.others.append(pool)
"#;
    assert_rule(Rule::UnclosedPool, source);
}

#[test]
fn a_factorys_pool_is_its_callers_to_close() {
    let source = r#"
def make():
    pool = PinnedMemoryResource(options)
    return pool
def make_again(): return make() if flat else make_again()
def address(): return PinnedMemoryResource(options).handle #!
MAKERS = [lambda: PinnedMemoryResource(options)]
@functools.cache
def shared(): return make() #!
@pytest.fixture
def pool(): return PinnedMemoryResource(options) #!
def test_closes():
    with closing(make()): shared()
def test_forgets():
    pool = make_again() #!
"#;
    assert_rule(Rule::UnclosedPool, source);
}

#[test]
fn a_close_that_a_failed_check_would_skip_is_found() {
    let source = r#"
def test_asserts():
    pool = PinnedMemoryResource(options) #!
    assert pool.size
    pool.close()
def test_guards_too_late():
    pool = PinnedMemoryResource(options) #!
    if not pool.works: pytest.skip()
    try: use(pool)
    finally: pool.close()
def test_guards(request):
    try: pool = PinnedMemoryResource(options)
    except OSError: pytest.skip()
    try: assert pool.size
    finally: pool.close()
    other = PinnedMemoryResource(options)
    request.addfinalizer(lambda: other.close())
    assert other
def test_checks_afterwards():
    pool = PinnedMemoryResource(options)
    pool.close()
    assert pool.is_closed
    pool.close()
@pytest.fixture
def pool():
    pool = PinnedMemoryResource(options)
    yield pool
    pool.close()
"#;
    assert_rule(Rule::UnclosedPool, source);
}

#[test]
fn the_pools_of_cupy_and_rmm_are_found() {
    let source = r#"
def test_a():
    runtime.memPoolCreate(runtime.MemPoolProps(1, 0, 1, 0)) #!
    rmm.mr.CudaAsyncMemoryResource(initial_pool_size=0) #!
    rmm.mr.PoolMemoryResource(upstream) #!
    rmm.mr.PoolMemoryResource(upstream, initial_pool_size=None) #!
    rmm.mr.ArenaMemoryResource(upstream) #!
    rmm.reinitialize(pool_allocator=True) #!
    rmm.mr.PoolMemoryResource(upstream, 0), rmm.mr.PoolMemoryResource(upstream, **sizes)
    rmm.reinitialize(pool_allocator=True, initial_pool_size="1MiB"), rmm.reinitialize(managed_memory=True)
"#;
    assert_rule(Rule::UncappedPool, source);
}

#[test]
fn an_allocator_a_resource_or_a_stream_that_is_not_restored_is_found() {
    let source = r#"
cupy.cuda.set_allocator(for_the_whole_suite)
def test_a():
    cupy.cuda.set_allocator(MemoryPool().malloc) #!
    cupy.get_default_memory_pool().set_limit(size=1 << 20) #!
    rmm.mr.set_per_device_resource(0, pool) #!
    torch.cuda.set_stream(torch.cuda.Stream()) #!
    stream = cupy.cuda.Stream()
    stream.use() #!
    cupy.cuda.Device(0).use(), MemoryPool().set_limit(size=512)
    cupy.cuda.set_allocator(None)  # unrestored-setting-ok: it runs in a child process
def test_b(request):
    before, default = cupy.cuda.get_current_stream(), cupy.get_default_memory_pool()
    request.addfinalizer(before.use)
    cupy.cuda.Stream().use()
    cupy.cuda.set_allocator(None)
    cupy.cuda.set_allocator(default.malloc)
    default.set_limit(fraction=0.5)
    default.set_limit(size=0)
    rmm.mr.set_current_device_resource(pool)
    rmm.reinitialize()
class TestC:
    def setUp(self): cupy.cuda.set_allocator(self.pool.malloc)
    def tearDown(self): cupy.cuda.set_allocator(self.before)
"#;
    assert_rule(Rule::MemoryFraction, source);
}

#[test]
fn a_conftests_fixture_can_restore_a_setting() {
    let project = tempfile::tempdir().unwrap();
    let write = |name, source| std::fs::write(project.path().join(name), source).unwrap();
    let names = || {
        crate::check(&[project.path()], &Config::default())
            .findings
            .iter()
            .map(|it| it.name)
            .collect::<Vec<_>>()
    };
    write("test_a.py", "def test_a(): rmm.mr.set_current_device_resource(pool)");
    assert_eq!(names(), ["unrestored-setting"]);
    write("conftest.py", "@pytest.fixture(autouse=True)\ndef reset():\n    yield\n    rmm.reinitialize()");
    assert_eq!(names(), [""; 0]);
}
