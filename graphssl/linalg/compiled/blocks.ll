; The two inner loops of conjugate gradients and multigrid. A row is one vector with an entry for each right-hand side.
; Sums are kept for each group of 2^$group_bits rows. `start` is the first row of a group.

; out[i] = a * (A x)[i] + b * y[i] for start <= i < stop, and sums = the sums of out[i] * y[i]. A is a CSR matrix.
define void @product(i64 %start, i64 %stop, ptr %sums, ptr %factors, ptr %x, ptr %y, ptr %out,
                     ptr %indptr, ptr %indices, ptr %data) {
entry:
  %a = load $row, ptr %factors, align 4
  %b_at = getelementptr [$width x $number], ptr %factors, i64 1
  %b = load $row, ptr %b_at, align 4
  %stop_at = getelementptr i32, ptr %indptr, i64 %stop
  %past = load i32, ptr %stop_at
  %last = sub i32 %past, 1
  %is_empty = icmp sge i64 %start, %stop
  br i1 %is_empty, label %exit, label %row

row:
  %i = phi i64 [%start, %entry], [%next_i, %finish_row]
  %sum = phi $sums [zeroinitializer, %entry], [%next_sum, %finish_row]
  %next_i = add i64 %i, 1
  %first_at = getelementptr i32, ptr %indptr, i64 %i
  %first = load i32, ptr %first_at
  %end_at = getelementptr i32, ptr %indptr, i64 %next_i
  %end = load i32, ptr %end_at
  br label %test

test:
  %p = phi i32 [%first, %row], [%next_p, %add_entry]
  %total = phi $row [zeroinitializer, %row], [%next_total, %add_entry]
  %more = icmp slt i32 %p, %end
  br i1 %more, label %add_entry, label %finish_row

add_entry:
  ; A later entry's row of x is asked for early, as it is seldom in the cache.
  %ahead = add i32 %p, 96
  %later = call i32 @llvm.umin.i32(i32 %ahead, i32 %last)
  %later_at = getelementptr i32, ptr %indices, i32 %later
  %later_j = load i32, ptr %later_at
  %later_x = getelementptr [$width x $number], ptr %x, i32 %later_j
  call void @llvm.prefetch.p0(ptr %later_x, i32 0, i32 3, i32 1)
  %j_at = getelementptr i32, ptr %indices, i32 %p
  %j = load i32, ptr %j_at
  %weight_at = getelementptr $number, ptr %data, i32 %p
  %weight = load $number, ptr %weight_at
  %first_lane = insertelement $row poison, $number %weight, i32 0
  %weights = shufflevector $row %first_lane, $row poison, <$width x i32> zeroinitializer
  %x_at = getelementptr [$width x $number], ptr %x, i32 %j
  %x_j = load $row, ptr %x_at, align 4
  %term = fmul contract $row %weights, %x_j
  %next_total = fadd contract $row %total, %term
  %next_p = add nsw i32 %p, 1
  br label %test

finish_row:
  %y_at = getelementptr [$width x $number], ptr %y, i64 %i
  %y_i = load $row, ptr %y_at, align 4
  %a_term = fmul contract $row %a, %total
  %b_term = fmul contract $row %b, %y_i
  %result = fadd contract $row %a_term, %b_term
  %out_at = getelementptr [$width x $number], ptr %out, i64 %i
  store $row %result, ptr %out_at, align 4
  %pair = fmul $row %result, %y_i
  %wide = $widen $row %pair to $sums
  %group = lshr i64 %i, $group_bits
  %group_start = shl i64 %group, $group_bits
  %is_first = icmp eq i64 %i, %group_start
  %earlier = select i1 %is_first, $sums zeroinitializer, $sums %sum
  %next_sum = fadd $sums %earlier, %wide
  %sum_at = getelementptr [$width x double], ptr %sums, i64 %group
  store $sums %next_sum, ptr %sum_at, align 4
  %done = icmp sge i64 %next_i, %stop
  br i1 %done, label %exit, label %row

exit:
  ret void
}

; y[i] = a * x[i] + b * y[i] for start <= i < stop, and sums = the sums of y[i] squared.
define void @scale_and_add(i64 %start, i64 %stop, ptr %sums, ptr %factors, ptr %x, ptr %y) {
entry:
  %a = load $row, ptr %factors, align 4
  %b_at = getelementptr [$width x $number], ptr %factors, i64 1
  %b = load $row, ptr %b_at, align 4
  %is_empty = icmp sge i64 %start, %stop
  br i1 %is_empty, label %exit, label %row

row:
  %i = phi i64 [%start, %entry], [%next_i, %row]
  %sum = phi $sums [zeroinitializer, %entry], [%next_sum, %row]
  %x_at = getelementptr [$width x $number], ptr %x, i64 %i
  %x_i = load $row, ptr %x_at, align 4
  %y_at = getelementptr [$width x $number], ptr %y, i64 %i
  %y_i = load $row, ptr %y_at, align 4
  %a_term = fmul contract $row %a, %x_i
  %b_term = fmul contract $row %b, %y_i
  %result = fadd contract $row %a_term, %b_term
  store $row %result, ptr %y_at, align 4
  %square = fmul $row %result, %result
  %wide = $widen $row %square to $sums
  %group = lshr i64 %i, $group_bits
  %group_start = shl i64 %group, $group_bits
  %is_first = icmp eq i64 %i, %group_start
  %earlier = select i1 %is_first, $sums zeroinitializer, $sums %sum
  %next_sum = fadd $sums %earlier, %wide
  %sum_at = getelementptr [$width x double], ptr %sums, i64 %group
  store $sums %next_sum, ptr %sum_at, align 4
  %next_i = add i64 %i, 1
  %done = icmp sge i64 %next_i, %stop
  br i1 %done, label %exit, label %row

exit:
  ret void
}

declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare i32 @llvm.umin.i32(i32, i32)
