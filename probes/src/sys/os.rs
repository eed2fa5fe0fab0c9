//! The process's address space, the limit on it, and the ending of other processes.

pub(crate) use self::platform::{
    Group, address_space, address_space_limit, isolate, kill, limit_address_space, limit_address_space_of,
};

#[cfg(unix)]
mod platform {
    use std::{
        fs, io,
        os::unix::process::CommandExt,
        process::{Child, Command},
    };

    /// This process's virtual size.
    pub(crate) fn address_space() -> Option<u64> {
        let pages: u64 = fs::read_to_string("/proc/self/statm").ok()?.split(' ').next()?.parse().ok()?;
        // SAFETY: `sysconf` has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
        Some(pages * u64::try_from(page).ok()?)
    }

    fn limits() -> io::Result<libc::rlimit> {
        let mut limits = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the pointer is to a live local.
        match unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limits) } {
            0 => Ok(limits),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// The limit on this process's virtual size, if it has one.
    pub(crate) fn address_space_limit() -> Option<u64> {
        limits().ok().map(|limits| limits.rlim_cur).filter(|&limit| limit != libc::RLIM_INFINITY)
    }

    /// Sets only the soft limit, so that the process can lift it again.
    pub(crate) fn limit_address_space(bytes: u64) -> io::Result<()> {
        let rlim_max = limits()?.rlim_max;
        let limits = libc::rlimit { rlim_cur: bytes.min(rlim_max), rlim_max };
        // SAFETY: the pointer is to a live local.
        match unsafe { libc::setrlimit(libc::RLIMIT_AS, &limits) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Limits the address space of a command and of everything that it starts.
    pub(crate) fn limit_address_space_of(command: &mut Command, bytes: u64) -> io::Result<()> {
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(move || limit_address_space(bytes)) };
        Ok(())
    }

    /// Gives a command a process group of its own. On Linux it also dies if this process is killed.
    pub(crate) fn isolate(command: &mut Command) {
        command.process_group(0);
        #[cfg(target_os = "linux")]
        // SAFETY: the closure makes one system call.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
    }

    pub(crate) fn kill(pid: i32) {
        // SAFETY: `kill` has no preconditions.
        unsafe { libc::kill(pid, libc::SIGKILL) };
    }

    /// The process group of a command that was [`isolate`]d.
    pub(crate) struct Group(u32);

    impl Group {
        pub(crate) fn of(child: &Child, is_isolated: bool) -> Option<Self> {
            is_isolated.then(|| Self(child.id()))
        }

        pub(crate) fn kill(&self) {
            kill(-self.0.cast_signed());
        }
    }
}

#[cfg(windows)]
mod platform {
    use std::{
        ffi::c_void,
        io,
        os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle},
        process::{Child, Command},
        ptr,
    };

    /// `MEMORYSTATUSEX`.
    #[repr(C)]
    #[derive(Default)]
    struct MemoryStatus {
        length: u32,
        _load: u32,
        _physical_and_page_file: [u64; 4],
        total_virtual: u64,
        available_virtual: u64,
        _extended: u64,
    }

    /// `JOBOBJECT_EXTENDED_LIMIT_INFORMATION`, on 64 bits.
    #[repr(C)]
    #[derive(Default)]
    struct JobLimits {
        _times: [i64; 2],
        flags: u32,
        _rest: [u64; 15],
    }

    const EXTENDED_LIMITS: i32 = 9;
    const KILL_ON_JOB_CLOSE: u32 = 0x2000;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GlobalMemoryStatusEx(status: *mut MemoryStatus) -> i32;
        fn CreateJobObjectW(attributes: *const c_void, name: *const u16) -> HandleOrNull;
        fn SetInformationJobObject(job: RawHandle, class: i32, limits: *const JobLimits, size: u32) -> i32;
        fn AssignProcessToJobObject(job: RawHandle, process: RawHandle) -> i32;
        fn TerminateJobObject(job: RawHandle, status: u32) -> i32;
    }

    /// This process's virtual size.
    pub(crate) fn address_space() -> Option<u64> {
        let mut status = MemoryStatus { length: size_of::<MemoryStatus>() as u32, ..Default::default() };
        // SAFETY: the pointer is to a live local whose length field is set.
        let succeeded = unsafe { GlobalMemoryStatusEx(&mut status) } != 0;
        succeeded.then(|| status.total_virtual - status.available_virtual)
    }

    /// The driver has a limit of its own here, but does not tell it.
    pub(crate) fn address_space_limit() -> Option<u64> {
        None
    }

    pub(crate) fn limit_address_space(_bytes: u64) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "Windows cannot limit a process's address space"))
    }

    pub(crate) fn limit_address_space_of(_command: &mut Command, bytes: u64) -> io::Result<()> {
        limit_address_space(bytes)
    }

    pub(crate) fn isolate(_command: &mut Command) {}

    /// A [`Group`] has them all.
    pub(crate) fn kill(_pid: i32) {}

    /// A job object, which holds all that a process starts, and kills them if this process dies.
    pub(crate) struct Group(OwnedHandle);

    impl Group {
        pub(crate) fn of(child: &Child, _is_isolated: bool) -> Option<Self> {
            let limits = JobLimits { flags: KILL_ON_JOB_CLOSE, ..Default::default() };
            // SAFETY: both arguments may be null.
            let job = OwnedHandle::try_from(unsafe { CreateJobObjectW(ptr::null(), ptr::null()) }).ok()?;
            // SAFETY: both handles are open, and the pointer is to a live local of the stated size.
            let is_in = unsafe {
                SetInformationJobObject(
                    job.as_raw_handle(),
                    EXTENDED_LIMITS,
                    &limits,
                    size_of::<JobLimits>() as u32,
                );
                AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) != 0
            };
            is_in.then_some(Self(job))
        }

        pub(crate) fn kill(&self) {
            // SAFETY: the handle is open.
            unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
        }
    }
}
