! Coarray Fortran, behind the C interface of paradigm.h.
module coarray_paradigm
  use, intrinsic :: iso_c_binding
  implicit none

  real(c_double), allocatable, target :: window(:)[:]

contains

  type(c_ptr) function pg_open(length) bind(c)
    integer(c_size_t), value :: length
    allocate (window(length)[*])
    pg_open = c_loc(window)
  end function

  subroutine pg_close() bind(c)
    deallocate (window)
  end subroutine

  subroutine pg_put(rank, there, here, length) bind(c)
    integer(c_int), value :: rank
    integer(c_size_t), value :: there, here, length
    window(there + 1:there + length)[rank + 1] = window(here + 1:here + length)
  end subroutine

  ! Through a dummy argument, or the compiler would fear an overlap and copy the data again.
  subroutine fetch(local, rank, there)
    real(c_double), intent(out), contiguous :: local(:)
    integer(c_int), intent(in) :: rank
    integer(c_size_t), intent(in) :: there
    local(:) = window(there + 1:there + size(local))[rank + 1]
  end subroutine

  subroutine pg_get(rank, there, here, length) bind(c)
    integer(c_int), value :: rank
    integer(c_size_t), value :: there, here, length
    call fetch(window(here + 1:here + length), rank, there)
  end subroutine

  subroutine pg_complete(rank) bind(c)
    integer(c_int), value :: rank
    if (rank >= 0) sync memory
  end subroutine

  subroutine pg_meet(ranks, count) bind(c)
    integer(c_int), value :: count
    integer(c_int), intent(in) :: ranks(count)
    integer :: images(count)
    images = ranks + 1
    if (count > 0) sync images (images)
  end subroutine

  subroutine pg_barrier() bind(c)
    sync all
  end subroutine

  real(c_double) function pg_sum(value) bind(c)
    real(c_double), value :: value
    pg_sum = value
    call co_sum(pg_sum)
  end function

end module

program main
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int) function pg_main(argc, argv, rank) bind(c)
      import
      integer(c_int), value :: argc, rank
      type(c_ptr) :: argv(*)
    end function
  end interface

  character(kind=c_char, len=256), allocatable, target :: words(:)
  type(c_ptr), allocatable :: argv(:)
  integer :: argc, i

  argc = command_argument_count() + 1
  allocate (words(argc), argv(argc + 1))
  argv = c_null_ptr
  do i = 1, argc
    call get_command_argument(i - 1, words(i))
    words(i) = trim(words(i)(:len(words) - 1))//c_null_char
    argv(i) = c_loc(words(i))
  end do
  i = pg_main(argc, argv, this_image() - 1) ! it returns only if all went well
end program
